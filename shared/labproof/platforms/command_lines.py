"""The command lines of switches and routers: prompts, modes, paging and error messages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Mode = Literal["user", "privileged", "configuration"]

# Output may quote an error, as a log does. The command's own stands at its start or its end.
_FIRST_LINES, _LAST_LINES, _EDGE_CHARACTERS = 3, 2, 4096
_PRINTS = r"\s*(?:do|show|list|find)\b(?!-)"


class StatusProbe(NamedTuple):
    """A command that only reads, and a regular expression for a line of its answer."""

    command: str
    answer: str


@dataclass(frozen=True)
class CommandLine:
    prompts: Mapping[Mode, str]
    """For each mode, a regular expression for the whole line, with the group `host`."""
    errors: tuple[str, ...]
    """Regular expressions for the start of a line that says a command was rejected."""
    setup: tuple[str, ...]
    """These turn off paging and wrapping. A device may reject some."""
    templates: str | None = None
    """The platform's name in ntc-templates."""
    banner: str | None = None
    """A regular expression for the lines that come before each prompt, and belong to it."""
    enable: str = "enable"
    configure: str = "configure terminal"
    commit: tuple[str, ...] = ()
    committed: str = ""
    """What a commit that took effect prints."""
    leave: tuple[str, ...] = ("end",)
    """These leave configuration mode, and drop whatever is not committed."""
    show_configuration: str = "show running-config"
    status_probe: StatusProbe | None = None
    """If an exec channel gives each command's true status, this shows that the server has one."""
    remarks: tuple[str, ...] | None = None
    """If it accepts configuration in silence: the starts of the lines that it may print even so."""
    text_block: str | None = None
    """A regular expression for a line that text follows, with no prompts, as a banner's does.

    The text ends with the line that has the group `delimiter` again, or else with `EOF`.
    """

    def accepts(self, line: str, output: str) -> bool:
        """Whether what a line of configuration printed is known to leave it accepted."""
        if self.remarks is None or re.match(_PRINTS, line):
            return True
        return all(map(self._is_known_remark, filter(str.strip, output.splitlines())))

    def rejects(self, output: str) -> bool:
        first = output[:_EDGE_CHARACTERS].strip().splitlines()[:_FIRST_LINES]
        last = output[-_EDGE_CHARACTERS:].strip().splitlines()[-_LAST_LINES:]
        edges = (line for line in (*first, *last) if not self._is_known_remark(line))
        return any(re.match(error, line) for line in edges for error in self.errors)

    def _is_known_remark(self, line: str) -> bool:
        return any(re.match(remark, line) for remark in self.remarks or ())


_HOST = r"(?P<host>\w[\w.:/@-]{0,62})"
# A line that starts with % is an error, unless it is known to be a log message or a remark.
_PERCENT = (
    r"\s*%+ ?(?![A-Z0-9_]+-(?:\w+-)?\d-)"
    r"(?!(?i:warning|note|info|generating|the key modulus|the name for the keys|applying"
    r"|access vlan does not exist\. creating|portfast has been|please note))[^\s%]"
)

IOS = CommandLine(
    prompts={
        "user": rf"{_HOST}>",
        "privileged": rf"{_HOST}#",
        "configuration": rf"{_HOST}\([\w.:/@+-]+\)#",
    },
    errors=(
        _PERCENT,
        r"(?:Command (?:rejected|authorization failed)|Unknown command|Invalid input|Bad mask)",
        r"(?:ERROR|Error): ",
    ),
    setup=("terminal length 0", "terminal width 511"),
    templates="cisco_ios",
    text_block=r"\s*banner\s+[\w-]+\s+(?P<delimiter>\S)",
)
NX_OS = replace(
    IOS,
    prompts={
        "privileged": rf"{_HOST}(?:\(maint-mode\))?#",
        "user": rf"{_HOST}(?:\(maint-mode\))?>",
        "configuration": rf"{_HOST}(?:\(maint-mode\))?\(conf[\w.:/@+-]*\)#",
    },
    errors=(*IOS.errors, r"(?:Syntax error while parsing|Invalid (?:range|interface format))"),
    templates="cisco_nxos",
)
EOS = replace(
    IOS,
    prompts={
        "user": rf"{_HOST}(?:\(s\d\))?(?:\(vrf:[\w-]+\))?>",
        "privileged": rf"{_HOST}(?:\(s\d\))?(?:\(vrf:[\w-]+\))?#",
        "configuration": rf"{_HOST}(?:\(s\d\))?(?:\(vrf:[\w-]+\))?\(config[\w.:/@+,-]*\)#",
    },
    setup=("terminal length 0", "terminal width 32767"),
    templates="arista_eos",
    text_block=r"\s*banner\s+(?:login|motd)\s*$",
)
FRR = replace(
    IOS,
    # With no @, so that root's prompt in a Unix shell is not taken for one.
    prompts={
        "user": r"(?P<host>\w[\w.-]*)>",
        "privileged": r"(?P<host>\w[\w.-]*)#",
        "configuration": r"(?P<host>\w[\w.-]*)\([\w-]+\)#",
    },
    errors=(
        _PERCENT,
        r"(?:\w+ is not running|Unknown command|Failure to communicate|Error|[Cc]an't |Cannot )",
        r"(?:BGP (?:is|instance is) already running|BGP instance name and AS number mismatch)",
        r"(?:Please |Must |Invalid |Malformed |There is already |Specify remote-as)",
        r"Warning: closing connection to ",
    ),
    setup=("no terminal paginate",),
    templates=None,
    text_block=None,
    status_probe=StatusProbe("show version", r"^FRRouting \d"),
    remarks=(
        r"(?i)%* ?(?:warning|note|info)\b(?!: closing connection)",
        r"(?:This command is deprecated|Please, use |Please be aware |For this .* to take effect)",
        r"The route-map '.*' does not exist",
        r"(?:Graceful restart configuration changed|All BGP sessions will be reset)",
        r"\d{4}/\d\d/\d\d [\d:.]+ ",
    ),
)
_LOGIN_AT_HOST = r"(?P<host>\w[\w.@-]{0,126})"
JUNOS = CommandLine(
    prompts={"privileged": f"{_LOGIN_AT_HOST}>", "configuration": f"{_LOGIN_AT_HOST}#"},
    errors=(
        r"\s*(?:error: |syntax error|[Uu]nknown command|missing (?:mandatory )?argument)",
        r"\s*(?:[Ii]nvalid (?:numeric value|value|ip address|interface)|No valid completions)",
        r"\s*(?:\^$|'.*' is ambiguous|permission denied)",
    ),
    setup=("set cli screen-length 0", "set cli screen-width 511", "set cli complete-on-space off"),
    templates="juniper_junos",
    banner=r"\n?(?:^(?:\{[\w:-]+\}|(?:\{[\w:-]+\})?\[edit[^\n]*\])\n)*",
    configure="configure private",
    commit=("top", "commit"),
    committed="commit complete",
    leave=("top", "rollback 0", "exit configuration-mode"),
    show_configuration="show configuration | display set",
)
