"""How each kind of remote shell takes a command."""

import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass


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


SHELLS = {
    "posix": Shell(shlex.join, has_process_groups=True),
    "cmd": Shell(_join_for_cmd),
    "powershell": Shell(_join_for_powershell),
    "none": Shell(" ".join),
}

_BY_PLATFORM = {
    "windows": "cmd",
    **dict.fromkeys(("ios", "iosxe", "iosxr", "nxos", "eos", "junos", "routeros"), "none"),
}


def usual_shell(platform: str | None) -> Shell:
    family = re.split(r"[^a-z]", (platform or "").lower().replace("nx-os", "nxos"))[0]
    return SHELLS[_BY_PLATFORM.get(family, "posix")]
