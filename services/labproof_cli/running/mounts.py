"""The services that an embedded run needs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from labproof import roles
from labproof.runtime import Part, Ports

_Parts = Callable[[Ports], Sequence[Part]]


def run_mounts(landscape: Path | None = None, credentials: Path | None = None) -> dict[str, _Parts]:
    """Services stop in the reverse of this order, so the agent outlasts the executor."""
    from labproof_executor import service as executor
    from labproof_reviewer import evidence_service

    return {
        **agent_mount(landscape, credentials),
        roles.REVIEWER: evidence_service.parts,
        roles.EXECUTOR: partial(executor.parts, embedded=True),
    }


def agent_mount(landscape: Path | None, credentials: Path | None) -> dict[str, _Parts]:
    if landscape is None:
        return {}
    from labproof_landscape import load_landscape, service

    lab = load_landscape(landscape, credentials)
    return {roles.LANDSCAPE_AGENT: partial(service.parts, landscape=lab)}
