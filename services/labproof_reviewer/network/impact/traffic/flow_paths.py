"""The path of a finding's example flow, before and after."""

from labproof_network.forwarding.dataplane import Path, Trace
from labproof_network.forwarding.dataplane.examples import Example

from ...paths import Hop, Leg, PathChange
from ...trace_wording import decisions, ending
from ..change import NetworkChange


def flow_paths(change: NetworkChange, subject: str, example: Example) -> PathChange:
    traces = example.before, example.after
    # The reply is worth its room only where it is what fails.
    with_reply = any(trace.arrives and trace.failure for trace in traces if trace)
    before, after = (_legs(change, trace, with_reply) for trace in traces)
    return PathChange(subject, before, after)


def _legs(change: NetworkChange, trace: Trace | None, with_reply: bool) -> list[Leg]:
    if trace is None:
        return [Leg([], False, "no route leads outside")]
    request = _leg(change, trace.paths)
    if trace.works and trace.mtu:
        request.ending += f", up to {trace.mtu} bytes"
    if not (with_reply and trace.arrives and trace.replies):
        return [request]
    return [request, _leg(change, trace.replies, is_reply=True)]


def _leg(change: NetworkChange, paths: tuple[Path, ...], *, is_reply: bool = False) -> Leg:
    """Of equal paths, one that fails, or else the one that takes the smallest packets."""
    path = min(paths, key=lambda each: getattr(each.end, "mtu", 0))
    hops = [Hop(change.head_name(hop.device), list(decisions(hop))) for hop in path.hops]
    return Leg(hops, path.arrives, ending(path, change.name), is_reply, len(paths))
