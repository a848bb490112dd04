"""The text that is kept of a configuration, with its secrets cut out."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator

from ..drafts import Stated, Text, bare
from ..secrets import redact, redact_prose
from .parser import Outcome, Parser
from .spec.lists import LIST_KINDS, references

_MAX_SHOWN = 300
_ENTRY = re.compile(r"(?:(?:ip |ipv6 |bgp )?[a-z -]*list (?:\S+ ){1,2})?(?:permit|deny) ")
_NAMES_A_LIST = re.compile(r"list|map|access|filter|policy|match|group|acl|class")


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def not_understood(parser: Parser, spec: Stated) -> Iterator[Text]:
    """Each such line after its sections, with whatever else decides what it does."""
    doubts, ordinals = parser.settings.doubts, Counter[object]()
    for outcome in parser.outcomes:
        line, remarks = outcome.line, []
        if entry := _ENTRY.match(line.text):
            named = outcome.sections, re.sub("(?:permit|deny) $", "", entry[0])
            ordinals[named] += 1
            remarks.append(f"entry {ordinals[named]}")
        if outcome.fate != "listed" and line.number not in doubts:
            continue
        parts = [_redacted(each.text) for each in (*outcome.sections, line)]
        remarks += filter(None, [doubts.get(line.number)])
        if not entry and _NAMES_A_LIST.search(line.text):
            remarks += _lists_named(parts[-1][0].split(), spec)
        text = " > ".join(shown for shown, _ in parts) + "".join(f" ({r})" for r in remarks)
        yield Text(text, line.number, "".join(secret for _, secret in parts))


def frr_conf(outcomes: list[Outcome]) -> str:
    """A line with a secret goes whole. Both ends of a session lose theirs, so they still agree."""
    kept = [
        " " * len(outcome.sections) + outcome.line.text
        for outcome in outcomes
        if outcome.fate != "undone"
        and not any(_redacted(each.text)[1] for each in (*outcome.sections, outcome.line))
        and not re.search(r"\b(?:description|remark|authentication)\b", outcome.line.text)
    ]
    return "".join(f"{line}\n" for line in kept)


def _redacted(text: str) -> tuple[str, str]:
    if text.startswith("description "):
        return redact_prose(text)[:_MAX_SHOWN], ""
    if text.startswith(("hostname ", "interface ", "route-map ", "router ", "vrf ")):
        text = text.replace(" ", "\0", 1).replace(
            " ", "\0", 1
        )  # A name such as `key` is no keyword.
    shown, secret = (part.replace("\0", " ") for part in redact(text))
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
