"""Plans, progress and verdicts in a terminal. What a device printed can never steer it."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click

from labproof.events import Envelope
from labproof.events.testrun import RunStarted, RunStep, RunWaiting
from labproof.formats.actions import Poll, Prose, Shell
from labproof.formats.junit import printable
from labproof.formats.plaintext import first_few
from labproof.formats.plan import Plan, Step
from labproof.formats.plans import PlanFile
from labproof.formats.verdict import Outcome, StepVerdict, Verdict
from labproof.runs.targets import Targets

_COLOURS = {"PASS": "green", "FAIL": "red", "PARTIAL": "yellow", "INCONCLUSIVE": "yellow"}
_SHOWN_RESULTS = 10
_SHOWN_DEVICES = 6
_SUDO_READS_INPUT = r"sudo +(?:-\w+ +(?:(?<=-[ugp] )\S+ +)?){0,5}(?:-\w*S|--stdin)"
_PIPED_TO_SUDO = re.compile(
    rf"(?:echo|printf)\b[^|\n]{{1,200}}\| *{_SUDO_READS_INPUT}|\b{_SUDO_READS_INPUT}.{{0,200}}<<<"
)


def styled(outcome: Outcome | str, width: int = 0) -> str:
    return click.style(outcome.ljust(width), fg=_COLOURS.get(outcome), bold=outcome in _COLOURS)


def clean(text: str) -> str:
    return printable(text).replace("\r", "")


def duration(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


class RunProgress:
    """Prints each step as it is recorded."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._titles = {step.id: _title(step) for step in plan.steps}

    def __call__(self, event: Envelope) -> None:
        if event.holds(RunStep):
            step = event.read(RunStep)
            took = duration(step.duration_ms) if step.status == "captured" else step.status
            _say(f"  {step.step:<10} {took:>11}  {self._titles[step.step]}")
        elif event.holds(RunStarted):
            name = click.style(clean(self._plan.name), bold=True)
            _say(f"{name} (run {event.payload['run_id']})")
        else:
            show_waiting(event)


def show_waiting(event: Envelope) -> None:
    if event.holds(RunWaiting):
        holders = clean(", ".join(event.read(RunWaiting).behind))
        _say(f"  waiting for devices, behind {holders}", err=True)


def _say(line: str, *, err: bool = False) -> None:
    """A closed pipe or terminal must not cut a run short of its cleanup."""
    with suppress(OSError):
        click.echo(line, err=err)


def show_verdict(verdict: Verdict, *, every_step: bool) -> None:
    for step in verdict.steps:
        if every_step or step.reason:
            click.echo("\n".join(step_lines(step)))
    click.echo(f"{styled(verdict.verdict)} {clean(verdict.scenario)}: {clean(verdict.reason)}")


def show_tally(outcomes: Sequence[Outcome], plans: int) -> None:
    counts = [f"{count} {styled(outcome)}" for outcome, count in Counter(outcomes).most_common()]
    counts += [f"{plans - len(outcomes)} not run"] * (plans > len(outcomes))
    click.echo(f"{plans} plans: {', '.join(counts)}")


def warn_of_typed_passwords(file: PlanFile) -> None:
    for step in file.plan.steps:
        if not step.secrets and _PIPED_TO_SUDO.search(str(step.action)):
            where = clean(f"{file.source}:{step.line}")
            advice = "a password in a plan is kept in its evidence; write sudo: true instead"
            _say(f"warning: {where}: {advice}", err=True)


def show_dry_run(file: PlanFile, targets: Targets) -> None:
    click.echo(f"{click.style(clean(file.plan.name), bold=True)} (digest {file.digest})")
    for step in file.plan.steps:
        click.echo(clean(f"  {step.id} {_where(step, targets)}: {step.description}".rstrip(": ")))
        checks = (f"assert {each.text}" for each in file.plan.assertions if each.step == step.id)
        for line in (*_action_lines(step), *checks):
            click.echo(textwrap.indent(clean(line), "      "))
    for pattern in file.plan.fail_on:
        click.echo(clean(f"  fail if a console prints /{pattern}/"))
    if not (file.plan.assertions or file.plan.fail_on):
        click.echo("  The plan has no assertion, so its verdict would be INCONCLUSIVE.")


def step_lines(step: StepVerdict) -> Iterator[str]:
    label = styled(step.verdict or step.status or "", 12)
    yield f"  {label} " + clean(f"{step.step_id}: {step.description}".rstrip(": "))
    unmet = [result for result in step.assertions if result.verdict != "PASS"]
    if step.reason and not any(str(result)[:100] == step.reason[:100] for result in unmet):
        yield f"      {clean(step.reason)}"
    for result in unmet[:_SHOWN_RESULTS] if step.status == "captured" else ():
        yield f"      {result.id}  {clean(str(result))}"
        yield from (f"        | {line}" for line in clean(result.excerpt).splitlines())
    for warning in dict.fromkeys(result.warning for result in unmet if result.warning):
        yield f"      warning: {clean(warning)}"
    if len(unmet) > _SHOWN_RESULTS:
        yield f"      and {len(unmet) - _SHOWN_RESULTS} more"


def _title(step: Step) -> str:
    text = " ".join((step.description or str(step.action)).split())
    text = clean(text if len(text) <= 70 else f"{text[:67]}...")
    return f"{text} [{step.device}]" if step.device else text


def _where(step: Step, targets: Targets) -> str:
    names = [f"{name} (skipped)" if name in targets.skipped else name for name in targets.of(step)]
    place = f"on {first_few(names, _SHOWN_DEVICES)}" if names else "on the executor's host"
    login = f" as {step.credential}" if step.credential else ""
    return f"{place}{login}, within {step.timeout:g}s{', required' * step.required}"


def _action_lines(step: Step) -> Iterator[str]:
    if step.tools:
        yield f"skipped without {', '.join(step.tools)}"
    if isinstance(step.action, Prose):
        yield f"not executable: {step.action.reason}"
    else:
        yield str(step.action)
    if isinstance(step.action, Shell | Poll) and step.action.stdin:
        yield f"stdin: {step.action.stdin!r}"
    yield from (f"{name} is the secret of {of}" for name, of in step.secrets.items())
    yield from (f"stop on /{pattern}/" for pattern in step.stop_on)
    yield from (f"capture {name}: {source}" for name, source in step.captures.items())
    for item in step.evidence:
        if isinstance(item.action, Prose):
            yield f"{item.id} cannot be captured: {item.action.reason}"
        elif item.action:
            yield f"capture {item.id}: {item.action}"
