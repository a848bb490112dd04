"""Runs a saved trace again, on the target that it came from or on another."""

from collections.abc import Sequence
from typing import NamedTuple

from labproof.errors import InputError
from labproof.events.fuzz import KnownFinding
from labproof_fuzzer.episode import Outcome, run_episode
from labproof_fuzzer.findings.known import unknown_violations
from labproof_fuzzer.findings.report import Report, investigate, write_up
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.protocol import Description
from labproof_fuzzer.targets.process import Target


class Replay(NamedTuple):
    trace: Trace
    """As it was saved."""
    library: str
    outcome: Outcome
    """Without the violations that are known."""
    report: Report | None
    known: str | None
    """The known finding that it showed, if any."""
    omissions: list[str]
    """What of the trace this target cannot do."""


def replay(
    target: Target, saved: Trace, known: Sequence[KnownFinding] = (), shrink: bool = False
) -> Replay:
    trace, omissions = _fitted(saved, target.description)
    whole = run_episode(target, trace.schedule, narrate=True)
    outcome = whole._replace(violations=unknown_violations(target, trace.schedule, whole, known))
    first_known = next(
        (cause for cause in whole.violations if cause not in outcome.violations), None
    )
    report = None
    if outcome.violations:
        cause = trace.cause if trace.cause in outcome.violations else next(iter(outcome.violations))
        if shrink and (smaller := investigate(target, trace.target, trace.schedule, cause, known)):
            return replay(target, Trace.model_validate_json(smaller.trace), known)._replace(
                omissions=omissions
            )
        report = write_up(trace, outcome, cause, target.declared)
    return Replay(saved, trace.library, outcome, report, first_known, omissions)


def _fitted(trace: Trace, description: Description) -> tuple[Trace, list[str]]:
    library, config, omissions = description.library, description.defaults(), []
    for name, value in trace.config.items():
        if (values := description.options.get(name)) is None:
            omissions.append(f"{library} has no option {name}")
        elif value in values:
            config[name] = values[values.index(value)]
        else:
            raise InputError(f"the trace sets {name} to {value!r}; {library} takes one of {values}")
    if undeclared := sorted({op[0] for op in trace.ops if not description.takes(op)}):
        omissions.append(f"left out, as {library} does not declare it: {', '.join(undeclared)}")
    ops = list(filter(description.takes, trace.ops))
    return trace.model_copy(update={"library": library, "config": config, "ops": ops}), omissions
