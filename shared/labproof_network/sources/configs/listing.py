"""The text that is kept of a configuration, with its secrets cut out."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..drafts import Stated, Text, bare
from ..secrets import redact, redact_prose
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
_GROUP = re.compile(r"neighbor (\S+) ")
_NOT_FOR_THE_TWIN = re.compile(r"(?:^| )(?:description|remark|authentication|key chain)(?: |$)")


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def not_understood(parser: Parser, spec: Stated) -> Iterator[Text]:
    """Each such line after its sections, with whatever else decides what it does."""
    doubts, ordinals = parser.settings.doubts, Counter[object]()
    read = {outcome.line for outcome in parser.outcomes if outcome.fate == "read"}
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
        parts = [(s.text, "") if s in read else without_secrets(s.text) for s in outcome.sections]
        parts.append(without_secrets(line.text))
        remarks += filter(None, [doubts.get(line.number)])
        if not entry and _NAMES_A_LIST.search(line.text):
            remarks += _lists_named(parts[-1][0].split(), spec)
        if outcome.fate == "listed" and (name := _owner(outcome)) in uses:
            remarks.append(f"the rest of {name} is #{fingerprint(''.join(uses.pop(name)))}")
        text = " > ".join(shown for shown, _ in parts) + "".join(f" ({r})" for r in remarks)
        yield Text(text, line.number, "".join(secret for _, secret in parts))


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


def frr_conf(outcomes: list[Outcome]) -> str:
    """A line with a secret goes whole. Both ends of a session lose theirs, so they still agree."""
    kept: list[str] = []
    dropped, open_depths = set[Line](), list[int]()
    for outcome in outcomes:
        line, depth = outcome.line, len(outcome.sections)
        has_secret = outcome.fate != "read" and redact(line.text)[1]
        is_wanted = outcome.fate != "undone" and not _NOT_FOR_THE_TWIN.search(line.text)
        if has_secret or not is_wanted or not dropped.isdisjoint(outcome.sections):
            dropped.add(line)
            continue
        while open_depths and open_depths[-1] >= depth:
            kept.append(" " * open_depths.pop() + "exit")
        kept.append(" " * depth + line.text)
        if outcome.opens_section:
            open_depths.append(depth)
    return "".join(f"{line}\n" for line in kept)


def without_secrets(text: str) -> tuple[str, str]:
    """What may be shown of a line, cut to a length, and the secret that it had."""
    shown, secret = (redact_prose(text), "") if text.startswith("description ") else redact(text)
    if len(shown) > _MAX_SHOWN:
        shown = f"{shown[:_MAX_SHOWN]}... #{fingerprint(shown)}"
    return shown, secret


def _lists_named(words: list[str], spec: Stated) -> Iterator[str]:
    """NAT or policy routing can use a list that is understood. Then its edits must show here."""
    for word in dict.fromkeys(words):
        if used := _lists_called({word, f"ipv6:{word}", f"access-list:{word}"}, spec):
            used += _lists_called({name for _, name, _ in references(used)}, spec)
            yield f"{word} is #{fingerprint(json.dumps(bare(used), sort_keys=True))}"


def _lists_called(names: set[str], spec: Stated) -> list[Stated]:
    return [named for kind in LIST_KINDS for named in spec[kind] if named["name"] in names]
