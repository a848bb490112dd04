"""The services that an embedded run needs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from labproof import roles
from labproof.runtime import Part, Ports


def run_mounts(
    landscape: Path | None = None, credentials: Path | None = None
) -> dict[str, Callable[[Ports], Sequence[Part]]]:
    """Services stop in the reverse of this order, so the agent outlasts the executor."""
    from labproof_executor import service as executor
    from labproof_reviewer import evidence_service

    embedded = partial(executor.parts, embedded=True)
    if landscape is None:
        return {roles.REVIEWER: evidence_service.parts, roles.EXECUTOR: embedded}
    from labproof_landscape import load_landscape
    from labproof_landscape import service as agent

    lab = load_landscape(landscape, credentials)

    def mask(data: bytes) -> bytes:
        return lab.site.masker.mask(data, is_text=b"\0" not in data)

    return {
        roles.LANDSCAPE_AGENT: partial(agent.parts, landscape=lab),
        roles.REVIEWER: evidence_service.parts,
        roles.EXECUTOR: partial(embedded, mask=mask),
    }
