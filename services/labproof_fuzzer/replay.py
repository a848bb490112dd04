"""Runs a saved trace again, on the target that it came from or on another."""

from typing import NamedTuple

from labproof.errors import InputError
from labproof_fuzzer.episode import Outcome, run_episode
from labproof_fuzzer.findings.report import Report, write_up
from labproof_fuzzer.findings.traces import Trace
from labproof_fuzzer.protocol import Description
from labproof_fuzzer.targets.process import Target


class Replay(NamedTuple):
    outcome: Outcome
    report: Report | None
    notes: list[str]
    """How this run differs from the one that was saved."""


def replay(target: Target, saved: Trace) -> Replay:
    trace, notes = _fitted(saved, target.description)
    outcome = run_episode(target, trace.schedule, narrate=True)
    if not outcome.violations:
        return Replay(outcome, None, notes)
    cause = trace.cause if trace.cause in outcome.violations else next(iter(outcome.violations))
    return Replay(outcome, write_up(trace, outcome, cause), notes)


def _fitted(trace: Trace, description: Description) -> tuple[Trace, list[str]]:
    library, config, notes = description.library, description.defaults(), []
    if trace.library and trace.library != library:
        notes.append(f"the trace was saved from {trace.library}, and this is {library}")
    for name, value in trace.config.items():
        if (values := description.options.get(name)) is None:
            notes.append(f"{library} has no option {name}")
        elif value in values:
            config[name] = values[values.index(value)]
        else:
            raise InputError(f"the trace sets {name} to {value!r}; {library} takes one of {values}")
    if unclaimed := sorted({op[0] for op in trace.ops if not description.survives(op)}):
        notes.append(f"left out, as {library} does not claim to survive it: {', '.join(unclaimed)}")
    ops = list(filter(description.survives, trace.ops))
    return trace.model_copy(update={"library": library, "config": config, "ops": ops}), notes
