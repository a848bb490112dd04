"""Why an operator's finding may prove nothing: its subject was never there to be observed."""

import re
from collections.abc import Set
from typing import NamedTuple

from labproof.formats.actions import Action, Http, Power, PutFile, Serial, Sleep, WaitForSsh
from labproof.formats.assertions import COMPARISONS, NEGATIONS, SCALAR_FIELDS, Assertion
from labproof.formats.evidence import FIRST_REDIRECT, Item
from labproof.formats.patterns import search
from labproof_reviewer.evidence.findings import Finding, unknown

# A shell's exit codes for a command that it could not start. Those above are for a signal.
_NOT_STARTED = (126, 127)
_INVISIBLE = re.compile(r"\x00|\x1b\[[0-?]*[ -/]*[@-~]")
_MASK = re.compile(r"\*{2,}")
_MOST_MASKS = 10_000


class Source(NamedTuple):
    """The action that gave an item, and the fields of the item on which the plan asserts."""

    action: Action
    asserted: Set[str | None]


def claims_absence(assertion: Assertion) -> bool:
    """Such an assertion holds on no evidence at all, so it needs the most care."""
    is_empty = assertion.operator == "EQUALS" and not (assertion.value or assertion.path)
    return is_empty or assertion.operator in NEGATIONS


def weigh(finding: Finding, assertion: Assertion, item: Item, source: Source) -> Finding:
    """The finding, or INCONCLUSIVE with the reason why it cannot be believed."""
    if finding.verdict == "INCONCLUSIVE":
        return finding
    why = _unobserved(assertion, item, source.action) or _unparsed(finding, assertion, item)
    if not why and finding.verdict == "PASS":
        why = _vacuous(assertion, item, source)
    return unknown(f"no evidence: {why}", finding.excerpt) if why else finding


def disguise(assertion: Assertion, text: str, *, masked: bool) -> str | None:
    """Why a text that was not found may be there after all."""
    wanted = assertion.value
    if assertion.operator == "NOT_MATCHES":
        return _hidden_match(assertion, text, masked=masked)
    if assertion.operator != "NOT_CONTAINS":
        return None
    if not assertion.path and wanted in _INVISIBLE.sub("", text):
        return "the text with colour codes or NUL bytes in it, as in UTF-16"
    if masked and _fits_over_a_mask(wanted, text):
        return "a masked secret where the text could stand"
    return None


def _hidden_match(assertion: Assertion, text: str, *, masked: bool) -> str | None:
    if masked:
        return "a masked secret, which the pattern might match; use NOT_CONTAINS"
    plain = _INVISIBLE.sub("", text).replace("\r", "")
    try:
        if not assertion.path and plain != text and search(assertion.value, plain):
            return "a match once colour codes, NUL bytes and carriage returns are taken out"
    except TimeoutError:
        return "no answer: the regular expression ran out of time"
    return None


def lacks_status(item: Item) -> bool:
    """Whether a command has no exit code, or a response no status."""
    is_file = item.type in ("file_content", "file_exists")
    return not is_file and item.exit_code is None and item.status_code is None


def _unobserved(assertion: Assertion, item: Item, action: Action) -> str | None:
    if assertion.field not in SCALAR_FIELDS and _records_no_output(action, assertion):
        fix = "; add expect" if isinstance(action, Serial) else ""
        return f"{action} records no output{fix}"
    if isinstance(action, Power) and item.stdout == "unknown":
        # That the switch took an order was observed, even if it cannot tell its state.
        is_about_order = action.switch != "status" and assertion.field in SCALAR_FIELDS
        if not is_about_order and assertion.value != "unknown":
            return "the outlet's state could not be read"
    return None


def _unparsed(finding: Finding, assertion: Assertion, item: Item) -> str | None:
    """Of output that was understood in part, only a value that was found proves anything."""
    if assertion.field != "parsed" or assertion.operator == "HUMAN_REVIEW":
        return None
    if assertion.operator in ("EQUALS", *COMPARISONS) and assertion.path:
        is_about_every_row = (
            assertion.path.startswith(("$[*]", "$.*", "$..")) or assertion.path == "$"
        )
        rests_on_the_rest = (
            is_about_every_row if finding.verdict == "PASS" else finding.found.startswith("nothing")
        )
    else:
        rests_on_the_rest = claims_absence(assertion) == (finding.verdict == "PASS")
    return item.parse_problem if rests_on_the_rest else None


def _records_no_output(action: Action, assertion: Assertion) -> bool:
    if assertion.operator == "HUMAN_REVIEW":
        return False
    if isinstance(action, Http):
        return action.method == "HEAD" and assertion.field != "headers"
    if isinstance(action, Serial):
        return not action.expects
    return isinstance(action, Sleep | WaitForSsh | PutFile)


def _vacuous(assertion: Assertion, item: Item, source: Source) -> str | None:
    if "${{" in assertion.value and assertion.operator != "HUMAN_REVIEW":
        return "its value has a ${{ variable }} that was not filled in"
    if assertion.field == "timed_out" and item.attempts and not _any_attempt_ran(item):
        return "no attempt ran the command"
    # A number that was cut short, or that a failure printed, is still a number.
    is_fragile = claims_absence(assertion) or assertion.operator in COMPARISONS
    if assertion.field in SCALAR_FIELDS or not is_fragile:
        return None
    if item.left_open:
        return "a background job still holds the output; redirect both of its streams, or wait"
    code, status = item.exit_code, item.status_code
    if lacks_status(item):
        return "how it ended was not recorded"
    if code and "exit_code" not in source.asserted:
        only_complained = item.stderr and not item.stdout and assertion.field != "stderr"
        may_be_a_complaint = item.from_console and item.stdout
        if code >= min(_NOT_STARTED) or only_complained or may_be_a_complaint:
            return f"the command exited {code}; if that is expected, assert its exit_code too"
    if status and status >= FIRST_REDIRECT and "status_code" not in source.asserted:
        return f"the answer is HTTP {status}; if that is expected, assert its status too"
    return None


def _any_attempt_ran(item: Item) -> bool:
    """The last attempt may be cut short before it starts, so alone it counts only if it is all."""
    codes = (attempt.exit_code for attempt in item.attempts)
    hung = len(item.attempts) == 1 and "timed out" in (item.attempts[0].error or "")
    return hung or any(code not in (None, *_NOT_STARTED) for code in codes)


def _fits_over_a_mask(wanted: str, text: str) -> bool:
    """Whether `wanted` could stand in the text, with the whole of a masked secret inside it."""
    for count, mask in enumerate(_MASK.finditer(text)):
        if count == _MOST_MASKS:
            return True
        for start in range(max(0, mask.end() - len(wanted)), mask.start() + 1):
            there = text[start : start + len(wanted)]
            if len(there) == len(wanted) and all(
                seen in (char, "*") for seen, char in zip(there, wanted, strict=True)
            ):
                return True
    return False
