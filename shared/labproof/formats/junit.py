"""JUnit XML that stays well-formed whatever a device printed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from labproof.formats.verdict import Outcome, StepVerdict, Verdict

Result = Literal["passed", "failure", "error", "skipped"]

# What is not proved must not look green, and pipelines count a skipped test as green.
RESULTS: dict[Outcome, Result] = {
    "PASS": "passed",
    "FAIL": "failure",
    "PARTIAL": "error",
    "INCONCLUSIVE": "error",
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Case:
    name: str
    result: Result = "passed"
    message: str = ""
    details: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Suite:
    name: str
    cases: Sequence[Case]

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """A case for each step, and one for the run if its steps do not explain its verdict."""
        cases = [_case(step) for step in verdict.steps]
        if verdict.verdict not in ("PASS", *(step.verdict for step in verdict.steps)):
            cases.append(Case("verdict", RESULTS[verdict.verdict], verdict.reason))
        return cls(verdict.scenario, cases)


def to_xml(suites: Sequence[Suite]) -> bytes:
    root = Element("testsuites", _totals([case for suite in suites for case in suite.cases]))
    for suite in suites:
        name = printable(suite.name)
        parent = SubElement(root, "testsuite", {"name": name, **_totals(suite.cases)})
        for case in suite.cases:
            facts = {"name": printable(case.name), "classname": name, "time": f"{case.seconds:.3f}"}
            element = SubElement(parent, "testcase", facts)
            if case.result != "passed":
                outcome = SubElement(element, case.result, message=printable(case.message))
                outcome.text = printable(case.details)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def printable(text: str) -> str:
    """The text with each character that XML forbids, or a terminal obeys, spelled as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _case(step: StepVerdict) -> Case:
    unjudged: Result = "skipped" if step.status == "skipped" else "passed"
    unmet = (result for result in step.assertions if result.verdict != "PASS")
    return Case(
        name=f"{step.step_id}: {step.description}".rstrip(": "),
        result=RESULTS[step.verdict] if step.verdict else unjudged,
        message=f"{step.verdict}: {step.reason}" if step.verdict else step.reason,
        details="\n".join(f"{result}\n{result.excerpt}".rstrip() for result in unmet),
        seconds=step.duration_ms / 1000,
    )


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    results = [case.result for case in cases]
    return {
        "tests": str(len(cases)),
        "failures": str(results.count("failure")),
        "errors": str(results.count("error")),
        "skipped": str(results.count("skipped")),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }
