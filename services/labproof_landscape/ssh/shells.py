"""How each kind of remote shell takes a command."""

import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from labproof.platforms import ShellName, find_platform, quoting


@dataclass(frozen=True)
class Shell:
    join: Callable[[Sequence[str]], str]
    has_process_groups: bool = False

    def line(self, command: str | Sequence[str]) -> str:
        """Text is for the shell to read; a list reaches the program word for word."""
        return command if isinstance(command, str) else self.join(command)


def _join_for_cmd(words: Sequence[str]) -> str:
    # cmd.exe reads the line before the program splits it. The program's name must keep plain
    # quotes; in the arguments, carets hide everything that cmd.exe would act on.
    program, arguments = subprocess.list2cmdline(words[:1]), subprocess.list2cmdline(words[1:])
    escaped = re.sub(r'[()%!^"<>&|]', r"^\g<0>", arguments)
    return f"{program} {escaped}".rstrip()


def _join_for_powershell(words: Sequence[str]) -> str:
    quoted = (re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) for word in words)
    return "& " + " ".join(f"'{word}'" for word in quoted)


SHELLS: dict[ShellName, Shell] = {
    "posix": Shell(quoting.join, has_process_groups=True),
    "cmd": Shell(_join_for_cmd),
    "powershell": Shell(_join_for_powershell),
    "none": Shell(" ".join),
}


def usual_shell(declared_platform: str | None) -> Shell:
    platform = find_platform(declared_platform)
    return SHELLS[platform.shell if platform else "posix"]
