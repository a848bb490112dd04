"""Everything that can reject a request. It all comes before the first step."""

from labproof.errors import DeniedError, InputError, SourceError
from labproof.events.testrun import RunRequested
from labproof.formats.plan import Procedure
from labproof.lab import DeviceInfo, Lab
from labproof.lab.calls import Loan
from labproof.reservations import RESERVATIONS, require_unreserved
from labproof.runs.records import RUN_KEYS
from labproof.runs.targets import Targets, needs_devices, resolve
from labproof.runtime import Job, Ports
from labproof.twins import bus_of
from labproof_executor.approvals import ALLOWANCES, Approvals, load_procedure
from labproof_executor.journal import PROGRESS, Journal
from labproof_executor.refusals import Refusals
from labproof_executor.signals import heartbeat


async def admit(job: Job[RunRequested], *, allow_local_shell: bool) -> Journal:
    """The journal of a new run, or of the one that an earlier attempt at this job began."""
    store, request = job.ports.store, job.payload
    if key := await RUN_KEYS.get(store, request.run_id):
        progress = await PROGRESS.get(store, request.run_id)
        if key.job != job.id or not progress:
            raise InputError(f"the run id {request.run_id} has been used; choose a new one")
        return await Journal.resume(job, await load_procedure(store, request.plan), progress)
    free = await require_unreserved(store, request.run_id, job.event)
    # Only a gate's own request gets this far with an id that is reserved.
    require_no_false_gate(request, bool(await RESERVATIONS.get(store, request.run_id)))
    procedure, targets = await vet(
        job.ports, request, job.requested_by, allow_local_shell=allow_local_shell
    )
    spent = ALLOWANCES.delete(request.run_id)
    return await Journal.begin(job, procedure, targets, free, spent, heartbeat(request.run_id))


def require_no_false_gate(request: RunRequested, is_from_a_gate: bool) -> None:
    """A run that names a gate is shown as that gate's, and as its apply needs no assertion."""
    if request.gate and not is_from_a_gate:
        raise DeniedError(
            f"the run {request.run_id} is no task of a running gate {request.gate.gate_id}; "
            "ask for it without `gate`"
        )


async def vet(
    ports: Ports, request: RunRequested, requested_by: str | None, *, allow_local_shell: bool
) -> tuple[Procedure, Targets]:
    store = ports.store
    approvals = Approvals(store)
    if not (is_allowed := await approvals.is_allowed(request)):
        try:
            await approvals.require(request)
        except DeniedError:
            await Refusals(store).record(request, requested_by)
            raise
    procedure = await load_procedure(store, request.plan)
    source = request.source or procedure.name
    if not allow_local_shell:
        _refuse_local_steps(procedure, source)
    if missing := await store.missing_blobs(list(procedure.file_digests())):
        raise InputError(f"{source} puts the file {missing[0]}, which has not been uploaded")
    lab = Lab(bus_of(ports.bus, request.twin))
    # An operator needs no secret, since one can revoke any lease.
    if request.lease and needs_devices(procedure) and not is_allowed:
        run = request.model_dump(include={"lease", "run_id", "plan"})
        await lab.check_loan(Loan(**run, proof=request.lease_proof))
    devices = await _devices_for(procedure, lab) if needs_devices(procedure) else []
    return procedure, resolve(procedure, devices, source)


async def _devices_for(procedure: Procedure, lab: Lab) -> list[DeviceInfo]:
    """A gate has a run for each changed device, so a run on one must not list the whole lab."""
    selector, *others = {step.device for step in procedure.steps if step.device}
    if not others and selector.name and (found := await lab.devices(names=[selector.name])):
        return found
    return await lab.devices()


def _refuse_local_steps(procedure: Procedure, source: str) -> None:
    if step := next((step for step in procedure.steps if step.uses_host), None):
        problem = (
            f"{step.id} would use the executor's own shell, files or network; give it a device, "
            "or start the executor with --allow-local-shell"
        )
        raise DeniedError(str(SourceError(source, problem, step.line)))
