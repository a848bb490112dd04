"""The executor as a service."""

from functools import partial

from labproof import roles
from labproof.callers import Caller
from labproof.events.testrun import RunRequested
from labproof.messages import Nothing
from labproof.runs import calls
from labproof.runtime import Endpoint, Every, Job, Part, Ports, Worker
from labproof_executor.admission import admit, require_no_false_gate, vet
from labproof_executor.approvals import Approvals
from labproof_executor.archive import Archive
from labproof_executor.history import history
from labproof_executor.host import LocalEnvironment, Mask, Secrets, no_secrets
from labproof_executor.refusals import Refusals
from labproof_executor.retention import CHECK_SECONDS, Pruner, RunRetention
from labproof_executor.runner import Runner
from labproof_executor.search import LONG_SEARCH, QUICK_SEARCH
from labproof_executor.signals import cancel_run

# A service's lease must outlast a takeover. Nobody takes over an embedded run.
_LEASE_SECONDS, _EMBEDDED_LEASE_SECONDS = 45, 15
_SWEEP_SECONDS = 3600


def parts(
    ports: Ports,
    *,
    allow_local_shell: bool = False,
    embedded: bool = False,
    concurrency: int = 16,
    mask: Mask = bytes,
    secrets: Secrets = no_secrets,
    retention: RunRetention | None = None,
) -> list[Part]:
    """With `embedded` this is the user's own process: local steps run in their directory, with
    their whole environment, and may read `secrets`, so what they print goes through `mask`."""
    environment = (
        LocalEnvironment.of_user(mask, secrets) if embedded else LocalEnvironment.of_service()
    )
    lease_seconds = _EMBEDDED_LEASE_SECONDS if embedded else _LEASE_SECONDS
    local = allow_local_shell or embedded
    approvals, archive = Approvals(ports.store), Archive(ports.store)
    refusals = Refusals(ports.store)
    pruner = Pruner(ports.store, retention or RunRetention())

    async def run(job: Job[RunRequested]) -> None:
        journal = await admit(job, allow_local_shell=local)
        await Runner(journal, environment, lease_seconds).run()

    async def check(request: RunRequested, caller: Caller) -> Nothing:
        require_no_false_gate(request, caller.role == roles.GATE)
        await vet(ports, request, caller.name, allow_local_shell=local)
        return Nothing()

    return [
        Worker(RunRequested, run, concurrency),
        Endpoint(calls.CHECK, check),
        Endpoint(calls.LIST, partial(archive.page, depth=QUICK_SEARCH)),
        Endpoint(calls.SEARCH, partial(archive.page, depth=LONG_SEARCH)),
        Endpoint(calls.SHOW, archive.show),
        Endpoint(calls.HISTORY, partial(history, ports.store)),
        Endpoint(calls.PRUNE, pruner.prune),
        Endpoint(calls.CANCEL, partial(cancel_run, ports.store)),
        Endpoint(calls.ALLOW, approvals.allow),
        Endpoint(calls.APPROVE, approvals.approve),
        Endpoint(calls.REVOKE, approvals.revoke),
        Endpoint(calls.APPROVALS, approvals.page),
        Endpoint(calls.REFUSALS, refusals.page),
        Every(_SWEEP_SECONDS, archive.sweep),
        Every(_SWEEP_SECONDS, refusals.sweep),
        *([Every(CHECK_SECONDS, pruner.enforce)] if retention else []),
    ]
