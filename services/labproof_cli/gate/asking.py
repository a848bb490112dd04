"""Asks for a gate and waits for its verdict, whether the services are here or elsewhere."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from labproof import roles
from labproof.client import Client
from labproof.errors import DeniedError, NotFoundError, UnavailableError
from labproof.events.gate import (
    ChosenCampaign,
    ChosenPlan,
    GateDecided,
    GateRequested,
    PlanRef,
    task_id,
)
from labproof.formats.suggest import did_you_mean
from labproof.gates import CANCEL_GATE, WhichGate
from labproof.ids import new_id
from labproof.runs import calls
from labproof.runs.client import Runs
from labproof.runs.requests import upload
from labproof.runtime import Part, Ports
from labproof.tasks import first
from labproof_cli.gate.config import Project
from labproof_cli.gate.progress import GateProgress
from labproof_cli.runs.mounts import run_mounts
from labproof_cli.sides import Sides
from labproof_cli.signals import stop_event
from labproof_cli.wiring import Mounts

_RETRY_SECONDS = 0.1


def mounts(project: Project, landscape: Path | None, credentials: Path | None) -> Mounts:
    """The services that an embedded gate can need, each after those that it calls."""
    from labproof_gate import service as gate
    from labproof_reviewer import evidence_service, network_service

    def reviewer(ports: Ports) -> list[Part]:
        return [*network_service.parts(ports), *evidence_service.parts(ports)]

    found = run_mounts(landscape or project.landscape, credentials or project.credentials)
    if project.config.fuzz:
        from labproof_fuzzer import service as fuzzer

        _check_targets(project)
        found[roles.FUZZER] = partial(fuzzer.parts, max_seconds=None, max_episodes=None)
    return found | {roles.REVIEWER: reviewer, roles.GATE: partial(gate.parts, embedded=True)}


def _check_targets(project: Project) -> None:
    from labproof_fuzzer.targets.catalog import installed

    names = installed()
    for index, entry in enumerate(project.config.fuzz):
        if entry.target not in names:
            hint = did_you_mean(entry.target, names) or f"; there are {', '.join(names)}"
            problem = f"no fuzz target is named {entry.target!r}{hint}"
            raise project.document.error(["fuzz", index, "target"], problem)


async def request_for(
    client: Client, project: Project, sides: Sides, links: dict[str, str], **fields: Any
) -> GateRequested:
    config = project.config
    review = await sides.request(client.blobs, title=config.title, **links)
    refs = {
        path: PlanRef(path=path, digest=await upload(client.blobs, plan))
        for path, plan in project.plans.items()
    }
    return GateRequested(
        gate_id=new_id(),
        **dict(review),
        apply=refs.get(config.apply or ""),
        restore=refs.get(config.restore or ""),
        plans=tuple(ChosenPlan(**dict(refs[plan.path]), when=plan.when) for plan in config.plans),
        untested=tuple(config.untested),
        fuzz=tuple(ChosenCampaign(**dict(entry)) for entry in config.fuzz),
        timeout=config.timeout,
        **fields,
    )


async def ask(client: Client, request: GateRequested, progress: GateProgress) -> GateDecided:
    assert request.gate_id
    # Anyone but an operator must rely on the plans that an operator has approved. If there is no
    # executor, the gate says so, and only if the change calls for one.
    with suppress(DeniedError, UnavailableError):
        for allowance in () if request.dry_run else _allowances(request.gate_id, request):
            await Runs(client).ask(calls.ALLOW, allowance)
    asking = client.ask(request, GateDecided, on_event=progress.show)
    return await first(asking, _cancel_on_signal(client, request.gate_id, progress))


def _allowances(gate_id: str, request: GateRequested) -> Iterator[calls.Allow]:
    plans = {task_id(gate_id, "apply"): request.apply, task_id(gate_id, "restore"): request.restore}
    plans |= {task_id(gate_id, "plan", n): plan for n, plan in enumerate(request.plans, 1)}
    return (calls.Allow(run_id=id, plan=plan.digest) for id, plan in plans.items() if plan)


async def _cancel_on_signal(client: Client, gate_id: str, progress: GateProgress) -> NoReturn:
    """A second signal does not end it either: a runner sends several, and the restore must run."""
    signalled = stop_event()
    while True:
        await signalled.wait()
        progress.say("cancelling; any cleanup and restore run first (Ctrl-\\ quits without)")
        while signalled.is_set():
            with suppress(NotFoundError):  # The request may still be on its way.
                await CANCEL_GATE(client.bus, WhichGate(gate_id=gate_id))
                signalled.clear()
            await asyncio.sleep(_RETRY_SECONDS)
