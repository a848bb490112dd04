"""A plan's `fail_on`, judged on the console logs. Only a whole log can show that none matched."""

import asyncio
import re
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field

from labproof.formats.console_logs import CONSOLES_FILE, ConsoleLog, ConsoleLogs
from labproof.formats.limits import MATCH_SECONDS
from labproof.formats.patterns import compile_pattern, search
from labproof.formats.plaintext import counted, first_few
from labproof.formats.plan import Plan
from labproof.formats.terminal import readings
from labproof.formats.verdict import AssertionResult
from labproof_reviewer.evidence.findings import Finding, around, holds, quote, unknown
from labproof_reviewer.evidence.sealed import SealedRun

_MASKED_LINE = re.compile(r"(?m)^.*\*\*.*$")
_NO_LOG = "no console log: none of the run's devices has a console, or none was recorded"


@dataclass
class ConsoleVerdict:
    objections: dict[str, list[AssertionResult]] = field(default_factory=lambda: defaultdict(list))
    """The matches and the gaps, by the step in which they lie."""
    summary: str = ""
    """What holds if there are none."""
    saw_output: bool = False


async def judge_consoles(run: SealedRun, plan: Plan) -> ConsoleVerdict:
    verdict = ConsoleVerdict()
    if not plan.fail_on:
        return verdict
    index = await run.load(ConsoleLogs, CONSOLES_FILE) if CONSOLES_FILE in run.seal.files else None
    if not (index and index.logs):
        verdict.objections[plan.steps[-1].id].append(_result(None, None, unknown(_NO_LOG)))
        return verdict
    for log in index.logs:
        data = await run.read(log.file.path)
        for offset, result in await asyncio.to_thread(_objections, plan.fail_on, log, data):
            after = (step for step, (_, end) in log.steps.items() if offset < end)
            verdict.objections[next(after, plan.steps[-1].id)].append(result)
    size = sum(log.file.bytes for log in index.logs)
    verdict.saw_output = size > 0
    verdict.summary = f"no fail_on pattern is in {counted(size, 'byte')} of console log"
    if index.without_console:
        verdict.summary += f" (no console: {first_few(index.without_console, 5)})"
    return verdict


def _objections(
    patterns: list[str], log: ConsoleLog, data: bytes | None
) -> list[tuple[int, AssertionResult]]:
    if data is None:
        return [(0, _result(None, log.device, unknown(f"no sound copy of {log.file.path}")))]
    found, texts = [], readings(data)
    for pattern in patterns:
        try:
            if finding := _match(pattern, texts, log):
                found.append((_place(pattern, data, log), _result(pattern, log.device, finding)))
            elif log.masked and (line := _masked_match(pattern, texts[0])):
                doubt = unknown("a masked secret where a match could stand", line)
                found.append((len(data), _result(pattern, log.device, doubt)))
        except (TimeoutError, ValueError) as error:
            found.append((0, _result(pattern, log.device, unknown(f"no answer: {error}"))))
    for gap in log.gaps[:1]:
        why = f"a gap at byte {gap.offset:,} of {log.file.path}: {gap.reason}"
        found.append((gap.offset, _result(None, log.device, unknown(why))))
    return found


def _match(pattern: str, texts: list[str], log: ConsoleLog) -> Finding | None:
    for text in texts:
        if match := search(pattern, text):
            line = around(text, match.start()).strip()
            return holds(False, f"{quote(line)} in {log.file.path}", line)
    return None


def _place(pattern: str, data: bytes, log: ConsoleLog) -> int:
    """An offset in the step by whose end the pattern has matched."""
    ends = [end for _, end in log.steps.values()]
    at = bisect_left(ends, True, key=lambda end: bool(_match(pattern, readings(data[:end]), log)))
    return ends[at] - 1 if at < len(ends) else len(data)


def _masked_match(pattern: str, text: str) -> str | None:
    """A line that may match with its secret in place, as `mount **** fs` for the password root.

    Asterisks alone do not count, or any mask would stand for any pattern of its length.
    """
    lines = "\n".join(dict.fromkeys(_MASKED_LINE.findall(text)))
    lenient = compile_pattern(f"(?:{pattern}){{s:[*]}}")
    for match in lenient.finditer(lines, overlapped=True, timeout=MATCH_SECONDS):
        splits_a_mask = any(lines[max(0, at - 1) : at + 1] == "**" for at in match.span())
        if "**" in match[0] and match[0].strip("*") and not splits_a_mask:
            return around(lines, match.start())
    return None


def _result(pattern: str | None, device: str | None, finding: Finding) -> AssertionResult:
    return AssertionResult(
        id="fail_on",
        assertion=f"fail_on /{pattern}/" if pattern else "fail_on",
        operator="NOT_MATCHES",
        device=device,
        verdict=finding.verdict,
        expected="no match on the console" if pattern else "a whole console log",
        found=finding.found,
        excerpt=finding.excerpt,
    )
