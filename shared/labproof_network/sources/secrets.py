"""Keeps passwords, keys and communities out of what is shown of a line."""

import re
from collections.abc import Container
from ipaddress import ip_interface
from itertools import groupby

from .keywords import KEYWORDS

REMOVED = "<secret>"
HIDDEN = "<hidden>"

# Whatever follows one of these words goes, since where the secret stands differs by command.
_KEYWORD = re.compile(
    r"""
    (?<![a-z0-9])(?:
        [a-z]*(?:passw(?:or)?d|passphrase|secret|psk|token|credentials?)s?
      | [a-z]*key(?:-?(?:string|hash|data|id))?(?![- ]?chain)
      | auth(?:e|en[a-z]*)?(?!-key|[ ](?:key-chain|mode|message-digest|port-control)\b)
      | [a-z]+auth | md5 | sha-?\d* | hmac | encrypted | encryption | pwd | pin | cak
      | (?<!match[ ])(?<!set[ ])(?<!send-)(?<!bgp-)(?<!large-)community(?!-list)(?:-string|-map)?
      | snmp[a-z-]* | rocommunity | rwcommunity | trap | chat-script | username | user
      | environment | cli[ ]command | exec | bash(?=[ ]) | chap | pap | pw
      # As people abbreviate them:
      | pass?(?:wo?r?)? | sec(?:re?)? | comm | usern[a-z]* | authentication-ke?
    )(?=[ =:,"'])
    | ://(?=\S*[@?])
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A crypt hash, or a run of hexadecimal or base64 that is too long to be a name.
_ENCODED = re.compile(r"\$\w{1,2}\$|\b[0-9A-Fa-f]{16,}\b|\b(?:[0-9A-F]{8} ){3}|[A-Za-z0-9+/]{40}")
_IN_PROSE = re.compile(
    r"(?<![a-z0-9])(?:passw(?:or)?d|pass(?:phrase|code)|pwd?|secret|psk|(?:api)?key|community|md5)"
    r"(?=[ =:])|(?<![a-z0-9])(?:(?:pass|token|pin)(?= ?[=:])|pin(?= [0-9]{4}))|://(?=\S*@)",
    re.IGNORECASE,
)
# A number, a range, a route target or an interface.
_VALUE = re.compile(
    r"(?i:(?:gigabit|tengigabit|fast)?ethernet|port-channel|loopback|management|serial|tunnel|vxlan"
    r"|vlan|null|dialer|eth?|gi|fa|te|po|lo|tu|swp|bond|br)?[0-9]{1,10}(?:[.:/,-][0-9]{1,10})*"
)
_NUMBERED_ENTRY = re.compile(r"[0-9]{1,10} (?:permit|deny|match) ")


def mask(line: str, known: Container[str] = ()) -> str:
    """What may be shown of a line that is not understood, in which any word may be a secret.

    That is its keywords, the `known` words, addresses, and the numbers that a shown word takes.
    """
    start, secret = redact(line)
    shown, takes_a_value = list[str](), bool(_NUMBERED_ENTRY.match(line))
    for word in start.split()[: -1 if secret else None]:
        if shown and _is_address(word):
            is_safe = True
        elif _VALUE.fullmatch(word):
            is_safe = takes_a_value
        else:
            is_safe = takes_a_value = word in KEYWORDS or word in known
        shown.append(word if is_safe else HIDDEN)
    runs = ([word] if word == HIDDEN else run for word, run in groupby(shown))
    return " ".join([*(word for run in runs for word in run), *([REMOVED] if secret else [])])


def _is_address(word: str) -> bool:
    try:
        ip_interface(word)
    except ValueError:
        return False
    return "%" not in word  # An IPv6 zone is free text.


def redact(line: str) -> tuple[str, str]:
    """The command up to its first secret, and the rest. The rest is empty if it has none."""
    return _cut(line, _KEYWORD)


def redact_prose(text: str) -> str:
    """For a description, in which `user` or `auth` is an ordinary word."""
    return _cut(text, _IN_PROSE)[0]


def _cut(text: str, keywords: re.Pattern[str]) -> tuple[str, str]:
    keyword, encoded = keywords.search(text), _ENCODED.search(text)
    at = min(keyword.end() if keyword else len(text), encoded.start() if encoded else len(text))
    return (f"{text[:at].rstrip()} {REMOVED}".lstrip(), text[at:]) if text[at:] else (text, "")
