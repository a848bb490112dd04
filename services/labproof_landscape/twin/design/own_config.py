"""A device's own frr.conf, and whether it may run as it is."""

import re
from collections import Counter

# What concerns the machine that FRR ran on, and not routing.
_HOUSEKEEPING = re.compile(
    r"(no )?(hostname|domainname|log|debug|service|password|enable password|banner|line vty"
    r"|exec-timeout|agentx|username|frr version|end$|ip(v6)? forwarding)\b"
)
_SECTIONS = re.compile(
    r"(no )?(frr defaults|interface|router (bgp|ospf6?)|router-id|route-map|access-list|exit"
    r"|(ip|ipv6) (route|prefix-list|access-list|nht|protocol|router-id)"
    r"|bgp (as-path|(large-|ext)?community-list))( |$)"
)
# vtysh carries out a line that no section knows as if it stood outside them, and takes any
# unambiguous start of a word. So the first word must be one of these, in full.
_SETTINGS = re.compile(
    r"(no )?(ip|ipv6|description|shutdown|bandwidth|link-detect|multicast|bgp|neighbor|network"
    r"|address-family|exit-address-family|exit|redistribute|aggregate-address|maximum-paths|timers"
    r"|distance|coalesce-time|update-delay|table-map|ospf6?|router-id|area|passive-interface"
    r"|default-information|default-metric|auto-cost|log-adjacency-changes|max-metric|compatible"
    r"|capability|distribute-list|interface|match|set|on-match|continue|call)( |$)"
)
_NEEDS_MORE_THAN_A_TWIN = re.compile(r"\b(vrf|l2vpn|bfd|vpn|isis|pim|rip|ripng)\b")
_REMARK = re.compile(r"(neighbor \S+ )?description |\S+ \S+ (\S+ )?remark ")
_OVERRIDDEN = re.compile(
    r"(no )?(ip(v6)? forwarding|(ip ospf|ipv6 ospf6) (hello|dead|retransmit)-interval|timers"
    r"|neighbor \S+ (timers|advertisement-interval)|bgp route-map delay-timer)\b"
)
_MOST_BYTES = 1024 * 1024


class UnfitError(Exception):
    pass


def lines_not_run(text: str) -> Counter[tuple[str, str]]:
    """Those that bear on traffic and that the twin drops or overrides, each with its section."""
    found, section = Counter[tuple[str, str]](), ""
    for words in (" ".join(line.split()) for line in text.splitlines()):
        if words.startswith(("interface ", "router ")):
            section = words
        elif _OVERRIDDEN.match(words):
            found["" if words.endswith("forwarding") else section, words] += 1
    return found


def checked_lines(text: str, interfaces: dict[str, str]) -> list[str]:
    """`interfaces` gives the twin's name for each of the device's. Raises `UnfitError`."""
    if len(text) > _MOST_BYTES:
        raise UnfitError("it is over 1 MiB")
    lines = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        words = " ".join(line.split())
        if not words or words[0] in "!#" or _HOUSEKEEPING.match(words) or _REMARK.match(words):
            continue
        is_known = _SECTIONS.match(words) or _SETTINGS.match(words)
        if not (is_known and words.isascii() and words.isprintable()):
            raise UnfitError(f"line {number} is not a routing command that the twin runs")
        if found := _NEEDS_MORE_THAN_A_TWIN.search(re.sub(r"\S*[-_]\S*", "", words)):
            raise UnfitError(f"line {number} needs {found[0]}, which the twin lacks")
        if renamed := next((w for w in words.split() if interfaces.get(w, w) != w), None):
            raise UnfitError(f"line {number} names {renamed}, which has another name in the twin")
        lines.append(line.rstrip())
    return lines
