"""A campaign's gates. A pipeline asks for them through the gateway, on the devices of the runs."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

from labproof import roles
from labproof.client import Client
from labproof.errors import LabproofError, UnavailableError
from labproof.events.gate import GateDecided
from labproof_cli.stack.layout import gateway_variables
from tests.chaos.audit import GATE_ACTIONS, audit_gates
from tests.gate.projects import plan
from tests.gate.services import Services
from tests.gateway.running import TOKENS
from tests.support.cli import LABPROOF
from tests.support.net import free_port
from tests.support.servers import Process

_AT_ONCE = 4
_GATE_SECONDS = 1800


class GateLoad:
    def __init__(self, site, count, devices):
        self._site, self._devices, self._port = site, devices, free_port()
        self._ledger = site.folder / "gate-ledger"
        self._requests, self._outcomes = [], [None] * count

    def start_services(self):
        if not self._outcomes:
            return {}
        site, env = self._site, dict(os.environ)
        victims = {f"gate-{n}": site.serve("gate") for n in range(2)}
        for role in roles.USERS:
            env.update(
                zip(gateway_variables(role), (site.bus_url(role), TOKENS[role]), strict=True)
            )
        command = [*LABPROOF, "serve", "gateway", "--listen", f"127.0.0.1:{self._port}"]
        gateway = Process(command, site.folder / "gateway.log", self._port, env)
        return victims | {"gateway": site.enter_context(gateway)}

    async def prepare(self, operator):
        """Upload and approve the plans."""
        for number in range(len(self._outcomes)):
            apply, check, restore = (
                plan(f"echo {number} {kind} >> '{self._ledger}'", f"dut-{number % self._devices}")
                for kind in GATE_ACTIONS
            )
            request = _services(operator).request(apply=apply, plans=[check], restore=restore)
            self._requests.append(await request)

    async def run(self):
        async def ask_in_turn(pipeline, first):
            for number in range(first, len(self._requests), _AT_ONCE):
                try:
                    async with asyncio.timeout(_GATE_SECONDS):
                        await _ask(pipeline, self._requests[number])
                except Exception as error:
                    self._outcomes[number] = error

        if self._requests:
            url = f"http://127.0.0.1:{self._port}"
            async with Client.connect(url, TOKENS["pipeline"]) as pipeline:
                await asyncio.gather(*(ask_in_turn(pipeline, n) for n in range(_AT_ONCE)))

    async def read_outcomes(self, operator):
        for number, request in enumerate(self._requests):
            if self._outcomes[number] is None:
                self._outcomes[number] = await _services(operator).show(request.gate_id)

    def audit(self):
        self._ledger.touch()
        return audit_gates(self._outcomes, self._ledger.read_text())

    def story(self):
        verdicts = Counter(getattr(gate, "verdict", "lost") for gate in self._outcomes)
        self._ledger.touch()
        actions = Counter(line.split()[1] for line in self._ledger.read_text().splitlines())
        return f"gates: {dict(verdicts)}, which did {dict(actions)}"


def _services(client):
    return Services(SimpleNamespace(client=client, bus=client.bus))


async def _ask(pipeline, request):
    """Like a run, a gate that is turned away for want of a service is asked for again."""
    while True:
        heard = []
        try:
            return await pipeline.ask(request, GateDecided, on_event=heard.append)
        except UnavailableError:
            if heard:
                return await _until_decided(pipeline, request)
        await asyncio.sleep(1)


async def _until_decided(pipeline, request):
    """Its client has given up on a missing service. The gate must still come to its end."""
    while True:
        with suppress(LabproofError):
            if (await _services(pipeline).show(request.gate_id)).documents:
                return
        await asyncio.sleep(2)
