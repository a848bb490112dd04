"""The fields that describe a platform, and how its name is recognised."""

import re
from dataclasses import dataclass
from typing import Literal

from labproof.platforms.command_lines import CommandLine

ShellName = Literal["posix", "cmd", "powershell", "none"]


@dataclass(frozen=True)
class Platform:
    name: str
    shell: ShellName
    """What reads a command. `none` is the command line of a switch or router."""
    aliases: tuple[str, ...] = ()
    match_anywhere: bool = False
    """Whether a name counts inside other text, as `linux` does in `almalinux-9`."""
    command_line: CommandLine | None = None
    """How to type at it. Without this, each command goes to an SSH exec channel."""

    def matches(self, declared: str | None) -> bool:
        """Whether a device's `platform` names this one.

        Case and a version are ignored, and a space, dot, dash or underscore is as good as another.
        """
        names = "|".join(map(_dashed, (self.name, *self.aliases)))
        pattern = names if self.match_anywhere else f"^(?:{names})(?![a-z])"
        return re.search(pattern, _dashed(declared or "")) is not None


def _dashed(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.strip().lower())
