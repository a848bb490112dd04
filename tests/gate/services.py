"""Real services on a test's backend, and a gate asked of them."""

import asyncio
from functools import partial

from labproof import gates
from labproof.client import Client
from labproof.events.gate import ChosenPlan, GateDecided, GateRequested, PlanRef
from labproof.formats.evidence import timestamp
from labproof.formats.plans import parse_plan
from labproof.formats.verdict import Decision
from labproof.ids import new_id
from labproof.runs import calls
from labproof.runs.requests import upload
from labproof.trees import Tree
from labproof_cli import wiring
from labproof_executor import service as executor
from labproof_gate import service as gate
from labproof_landscape import Landscape, load_landscape
from labproof_reviewer import evidence_service, network_service
from tests.gate.projects import BASE, HEAD
from tests.support.waiting import eventually


class Services:
    def __init__(self, backend, claim_seconds=2):
        self._policy = {"claim_seconds": claim_seconds, "finish_seconds": 0}
        self.backend, self.client, self.bus = backend, backend.client, backend.bus

    async def start(self, lab=None, twins=0):
        landscape = load_landscape(lab.landscape, lab.credentials) if lab else Landscape.empty()
        await self.backend.mount(*wiring.landscape_agent(landscape, embedded=True, twins=twins))
        await self.backend.mount(
            "reviewer", lambda p: [*network_service.parts(p), *evidence_service.parts(p)]
        )
        await self.backend.mount("executor", partial(executor.parts, allow_local_shell=True))
        await self.start_gate()
        return self

    async def start_gate(self):
        self.gate = await self.backend.mount("gate", gate.parts, **self._policy)

    async def upload(self, text, path="plan.yaml", approve=True):
        digest = await upload(self.client.blobs, parse_plan(text.encode(), path))
        if approve:
            await calls.APPROVE(self.bus, calls.PlanDigest(plan=digest))
        return PlanRef(path=path, digest=digest)

    async def request(self, base=BASE, head=HEAD, *, apply=None, restore=None, plans=(), **fields):
        """The plans are given as text, and approved."""
        chosen = [ChosenPlan(**dict(await self.upload(text)), when=("*",)) for text in plans]
        return GateRequested(
            gate_id=new_id(),
            base=Tree(files={"net.yaml": base}),
            head=Tree(files={"net.yaml": head}),
            apply=apply and await self.upload(apply, "apply.yaml"),
            restore=restore and await self.upload(restore, "restore.yaml"),
            plans=chosen,
            **fields,
        )

    async def ask(self, request, role="pipeline"):
        return await Client(await self.backend.connect(role)).ask(request, GateDecided)

    def begin(self, request):
        return asyncio.create_task(self.ask(request))

    async def show(self, gate_id, **page):
        return await gates.SHOW_GATE(self.bus, gates.ShowGate(gate_id=gate_id, **page))

    async def reaches(self, request, phase):
        async def is_there():
            page = await gates.LIST_GATES(self.bus, gates.ListGates())
            return any((g.gate_id, g.phase) == (request.gate_id, phase) for g in page.gates)

        await eventually(is_there)

    async def settle(self, run_id, accepted=True, note=""):
        run = (await calls.SHOW(self.bus, calls.ShowRun(run_id=run_id))).run
        said = {"accepted": accepted, "by": "on-call", "note": note, "decided_at": timestamp()}
        decision = Decision(assertion="STEP-1:1", seal=run.seal, **said)
        await calls.SETTLE(self.bus, calls.Settle(run_id=run_id, decisions=[decision]))

    async def text(self, digest):
        return (await self.client.blobs.get_blobs([digest]))[0].decode()

    async def summary(self, decided):
        return gates.Summary.model_validate_json(await self.text(decided.summary))
