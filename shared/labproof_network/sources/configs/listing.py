"""The text that is kept of a configuration, with no word that may be a secret."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ..drafts import Stated, Text, bare
from ..secrets import HIDDEN, mask, redact, redact_prose
from .grammar import WORDS
from .parser import Outcome, Parser
from .spec.lists import LIST_KINDS, references
from .text import Line

_MAX_SHOWN = 300
_ENTRY = re.compile(r"(?:\d+ |((?:ip |ipv6 |bgp )?[a-z -]*list (?:\S+ ){1,2}))?(?:permit|deny) ")
_NAMES_A_LIST = re.compile(r"list|map|access|filter|policy|match|group|acl|class")
# The name of a list, a route map, a peer group or a template, where it is defined or applied.
_NAME = re.compile(
    r"(?:(?:access|prefix|community|filter)-list(?: standard| extended| expanded)?|access-group"
    r"|traffic-filter|route-map|peer[- ]group|peer-session|peer-policy"
    r"|match (?:community|as-path|ip(?:v6)? address(?! prefix-list| access-list))) (\S+)"
)
_REWRITES = re.compile(r"ip nat (?:inside|outside|enable)$|ip policy route-map |crypto map ")
_GROUP = re.compile(r"neighbor (\S+) ")
_NOT_FOR_THE_TWIN = re.compile(r"(?:^| )(?:description|remark|authentication|key chain)(?: |$)")
_FREE_TEXT = re.compile(r"(?:^| )(?:description|remark|name) .*")


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Masks:
    """What may be shown of each line of one configuration."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self._read = {outcome.line for outcome in outcomes if outcome.fate == "read"}
        # The names in lines that are understood are in the inventory already.
        named = (redact(_FREE_TEXT.sub("", line.text))[0].split() for line in self._read)
        self._known = WORDS.union(*named)
        # A terminal wraps a long line, and the password that is left over may be `enable`.
        self._wrapped = {
            line
            for before, line in pairwise(outcome.line for outcome in outcomes)
            if " " not in line.text and not line.indent and redact(f"{before.text} x")[1]
        }

    def of(self, line: Line) -> str:
        if line not in self._read:
            return HIDDEN if line in self._wrapped else mask(line.text, self._known)
        is_prose = line.text.startswith(("description ", "name "))
        return redact_prose(line.text) if is_prose else redact(line.text)[0]

    def is_read(self, line: Line) -> bool:
        return line in self._read


def not_understood(parser: Parser, masks: Masks, spec: Stated) -> Iterator[Text]:
    """Each such line after its sections, with whatever else decides what it does."""
    doubts, ordinals = parser.settings.doubts, Counter[object]()
    uses = _uses(parser.outcomes)
    yield from (Text(remark, 1) for remark in parser.settings.remarks)
    for outcome in parser.outcomes:
        line, remarks = outcome.line, []
        if entry := _ENTRY.match(line.text):
            named = outcome.sections, entry[1]
            ordinals[named] += 1
            remarks.append(f"entry {ordinals[named]}")
        if outcome.fate != "listed" and line.number not in doubts:
            continue
        parts = [each.text if masks.is_read(each) else masks.of(each) for each in outcome.sections]
        parts.append(masks.of(line))
        whole = [each.text for each in (*outcome.sections, line)]
        remarks += filter(None, [doubts.get(line.number)])
        if not entry and _NAMES_A_LIST.search(line.text):
            remarks += _lists_named(redact(line.text)[0].split(), spec)
        if outcome.sections and _REWRITES.match(line.text):
            remarks += _interface_named(outcome.sections[0], spec)
        if outcome.fate == "listed" and (name := _owner(outcome)) in uses:
            remarks.append(f"the rest of {name} is #{fingerprint(''.join(uses.pop(name)))}")
        text = " > ".join(map(shortened, parts)) + "".join(f" ({r})" for r in remarks)
        yield Text(text, line.number, "" if parts == whole else "\n".join(whole))


def _uses(outcomes: list[Outcome]) -> dict[str, list[str]]:
    """By name, the understood lines that define or apply it.

    With one line of a list or a peer group missing, the model cannot judge an edit of these either.
    """
    uses = defaultdict(list)
    for outcome in outcomes:
        if outcome.fate == "read" and not _NOT_FOR_THE_TWIN.search(outcome.line.text):
            path = "".join(f"{line.text}\n" for line in (*outcome.sections, outcome.line))
            for name in set(_NAME.findall(path)):
                uses[name].append(path)
    return uses


def _owner(outcome: Outcome) -> str:
    """The name of the list, route map, peer group or template that the line is a part of."""
    text = outcome.line.text
    for section in outcome.sections:
        if named := _NAME.search(section.text):
            return named[1]
    named = _NAME.search(text) if _ENTRY.match(text) else _GROUP.match(text)
    return named[1] if named else ""


def frr_conf(outcomes: list[Outcome], masks: Masks) -> str:
    """A line that may hold a secret goes whole. Both ends of a session lose theirs, and agree."""
    kept: list[str] = []
    dropped, open_depths = set[Line](), list[int]()
    for outcome in outcomes:
        line, depth = outcome.line, len(outcome.sections)
        has_secret = outcome.fate != "read" and masks.of(line) != line.text
        is_management = outcome.fate == "harmless" and not depth
        is_wanted = outcome.fate != "undone" and not _NOT_FOR_THE_TWIN.search(line.text)
        if has_secret or is_management or not is_wanted or not dropped.isdisjoint(outcome.sections):
            dropped.add(line)
            continue
        while open_depths and open_depths[-1] >= depth:
            kept.append(" " * open_depths.pop() + "exit")
        kept.append(" " * depth + line.text)
        if outcome.opens_section:
            open_depths.append(depth)
    return "".join(f"{line}\n" for line in kept)


def shortened(shown: str) -> str:
    is_long = len(shown) > _MAX_SHOWN
    return f"{shown[:_MAX_SHOWN]}... #{fingerprint(shown)}" if is_long else shown


def _lists_named(words: list[str], spec: Stated) -> Iterator[str]:
    """NAT or policy routing can use a list that is understood. Then its edits must show here."""
    for word in dict.fromkeys(words):
        if used := _lists_called({word, f"ipv6:{word}", f"access-list:{word}"}, spec):
            used += _lists_called({name for _, name, _ in references(used)}, spec)
            yield f"{word} is #{fingerprint(json.dumps(bare(used), sort_keys=True))}"


def _interface_named(section: Line, spec: Stated) -> Iterator[str]:
    """Its lists see other addresses than the model's, and its own decide what is translated."""
    name = section.text.removeprefix("interface ")
    for config in (each.get("ipv4") for each in spec["interfaces"] if each["name"] == name):
        used = [config, *_lists_called({name for _, name, _ in references(config)}, spec)]
        yield f"its addresses and lists are #{fingerprint(json.dumps(bare(used), sort_keys=True))}"


def _lists_called(names: set[str], spec: Stated) -> list[Stated]:
    return [named for kind in LIST_KINDS for named in spec[kind] if named["name"] in names]
