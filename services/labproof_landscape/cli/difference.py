"""The difference between two configurations, and keeping their secrets out of it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

_MASK = "********"
# Comments hold the time of the last change, and the rest changes by itself.
_NO_SETTING = re.compile(
    r"\s*(?:[!#]|$|Building configuration|Current configuration|ntp clock-period|(?:end|exit)$)"
)
# All that follows one of these words goes, since where the secret stands differs by command.
_AFTER_A_KEYWORD = re.compile(
    r"(?im)((?:(?<!\S)(?:[\w-]*(?:password|passwd|passphrase|secret|psk)[\w-]*"
    r"|(?:[\w-]+-)?key(?:-string|-octet-string|-hash)?(?![ \t]+chain\b)|md5|authentication(?=[ \t])"
    r"|snmp(?:-server)?[ \t]+(?:community|host|user|trap-group|v3)|community-(?:map|name)"
    r"|certificates[ \t]+local|token)[ \t]+))\S.*$"
)
_ANYWHERE = re.compile(r"\$\d\w?\$[^\s\";]+|(?<=://)[^\s/@]+(?=@)")

_Setting = tuple[str, ...]
"""A line, after the lines of the sections that it is in."""


def difference(before: str, after: str) -> str:
    """Each line that went (-) or came (+), under the lines of its sections."""
    old, new = list(_settings(before)), list(_settings(after))
    lines, last = [], _Setting()
    for tag, *span in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        changes = [("-", each) for each in old[span[0] : span[1]]]
        changes += [("+", each) for each in new[span[2] : span[3]]]
        for sign, setting in changes if tag != "equal" else ():
            for depth, section in enumerate(setting[:-1], 1):
                if last[:depth] != setting[:depth]:
                    lines.append(f" {section}\n")
            lines.append(f"{sign}{setting[-1]}\n")
            last = setting
    return "".join(lines)


def without_secrets(text: str) -> str:
    # The sign of a difference is not part of the word that follows it.
    signed = (re.match(r"(?s)([+-]?)(.*)", line) for line in text.split("\n"))
    return "\n".join(
        line[1] + _ANYWHERE.sub(_MASK, _AFTER_A_KEYWORD.sub(rf"\1{_MASK}", line[2]))
        for line in signed
        if line
    )


def _settings(configuration: str) -> Iterator[_Setting]:
    path: list[str] = []
    for line in map(str.rstrip, configuration.splitlines()):
        if not _NO_SETTING.match(line):
            path = [*(section for section in path if _indent(section) < _indent(line)), line]
            yield tuple(path)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
