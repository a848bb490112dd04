"""The landscape agent as a service."""

from collections.abc import Awaitable, Callable

from labproof.calls import A, Call, Q
from labproof.lab import calls
from labproof.runtime import Endpoint, Every, Lifespan, Part, Ports
from labproof_landscape.agent.agent import Agent
from labproof_landscape.agent.directory import BEAT_SECONDS
from labproof_landscape.landscape import Landscape

_SWEEP_SECONDS = 0.25
_PRUNE_SECONDS = 600


def parts(ports: Ports, *, landscape: Landscape, probe_seconds: float | None = None) -> list[Part]:
    """With `probe_seconds`, the devices are probed that often; without, only on request."""
    agent = Agent(ports, landscape)
    lease_calls, here = agent.lease_calls, ports.replica
    return [
        Lifespan(agent.running()),
        _endpoint(calls.DEVICES, lease_calls.devices),
        _endpoint(calls.LEASES, lease_calls.leases),
        Endpoint(calls.ACQUIRE, lease_calls.acquire),
        _endpoint(calls.RENEW, lease_calls.renew),
        Endpoint(calls.RELEASE, lease_calls.release),
        Endpoint(calls.REVOKE, lease_calls.revoke),
        _endpoint(calls.CHECK_LOAN, lease_calls.check_loan),
        Endpoint(calls.ACT.at(here), agent.act),
        _endpoint(calls.CANCEL.at(here), agent.cancel),
        _endpoint(calls.CONSOLE.at(here), agent.console),
        _endpoint(calls.PROBE.at(here), agent.probe),
        _endpoint(calls.TRUST.at(here), agent.trust),
        Every(BEAT_SECONDS, agent.beat),
        Every(_SWEEP_SECONDS, agent.sweep),
        Every(_PRUNE_SECONDS, agent.lease_store.prune),
        *([Every(probe_seconds, agent.probe_all)] if probe_seconds else []),
    ]


def _endpoint(call: Call[Q, A], answer: Callable[[Q], Awaitable[A]]) -> Endpoint[Q, A]:
    return Endpoint(call, lambda question, _caller: answer(question))
