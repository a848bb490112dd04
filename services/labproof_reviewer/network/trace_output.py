"""A trace as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from labproof.formats.plaintext import one_line
from labproof_network.forwarding.dataplane import Hop, Packet, Path, Trace

from .trace_wording import decisions, ending, entry_name, flow, policy_name, translation_name

UNSETTLED = "routing does not converge, so these are only the tables of its last round"


class TraceReport:
    """If `one_way`, the flow works when its request arrives. It never does while `is_unsettled`."""

    def __init__(self, trace: Trace, *, one_way: bool, is_unsettled: bool) -> None:
        self._trace, self._one_way, self._is_unsettled = trace, one_way, is_unsettled
        self._replies = () if one_way else trace.replies
        self.works = (trace.arrives if one_way else trace.works) and not is_unsettled

    def as_text(self) -> str:
        lines = [flow(self._trace.packet)]
        for title, paths in (("request", self._trace.paths), ("reply", self._replies)):
            for number, path in enumerate(paths, 1):
                lines += ["", f"{title}, path {number} of {len(paths)}" if paths[1:] else title]
                lines += _rows(path)
        return "".join(f"{line}\n" for line in (*lines, "", self.verdict))

    def as_document(self) -> dict[str, Any]:
        return {
            "schemaVersion": 1,
            "flow": _packet(self._trace.packet),
            "delivered": self.works,
            "reason": self.verdict,
            "mtu": self._trace.mtu,
            "paths": [self._request(path) for path in self._trace.paths],
            "replies": [_path(path) for path in self._replies],
        }

    @property
    def verdict(self) -> str:
        trace = self._trace
        if self._is_unsettled:
            return f"not known: {UNSETTLED}"
        if self.works or trace.failure is None:
            size = f", with packets of up to {trace.mtu} bytes" if trace.mtu else ""
            is_silent = not (self._one_way or trace.is_answered)
            return f"works{size}" + ", but a reply would not come back" * is_silent
        paths = self._replies if trace.arrives else trace.paths
        what = "the reply fails" if trace.arrives else "fails"
        failing = sum(not path.arrives for path in paths)
        share = f" on {failing} of {len(paths)} paths" if failing < len(paths) else ""
        return f"{what}{share}: {ending(trace.failure)}"

    def _request(self, path: Path) -> dict[str, Any]:
        """A request that arrives in vain says so, as a script may read nothing but `paths`."""
        document, failure = _path(path), self._trace.failure
        if failure and self._trace.arrives and not self._one_way:
            document["reason"] += f", but the reply fails: {ending(failure)}"
        return document


def _rows(path: Path) -> Iterator[str]:
    width = max((len(hop.device.name) for hop in path.hops), default=0)
    for hop in path.hops:
        yield f"  {hop.device.name:{width}}  {one_line('; '.join(decisions(hop)))}".rstrip()
    yield f"  {'=>' if path.arrives else '=x'} {ending(path)}"


def _path(path: Path) -> dict[str, Any]:
    hops = [_hop(hop) for hop in path.hops]
    return {"delivered": path.arrives, "reason": ending(path), "hops": hops}


def _hop(hop: Hop) -> dict[str, Any]:
    lookup = hop.lookup
    route = lookup and lookup.route
    return {
        "device": hop.device.name,
        "vrf": hop.instance.vrf,
        "netns": hop.instance.netns,
        "in": hop.ingress and hop.ingress.name,
        "out": hop.via and hop.via.port.name,
        "via": str(hop.via.ip) if hop.via and hop.via.ip else None,
        "route": {"prefix": str(lookup.prefix), "protocol": route.protocol, "table": lookup.table}
        if lookup and route
        else None,
        "policy": policy_name(lookup.policy) if lookup and lookup.policy else None,
        "rules": [{"rule": entry_name(each), "accepts": each.accepts} for each in hop.rules],
        "nat": [translation_name(each, hop) for each in hop.translations],
        "packet": _packet(hop.sent),
    }


def _packet(packet: Packet) -> dict[str, Any]:
    return {
        **packet._asdict(),
        "source": str(packet.source),
        "destination": str(packet.destination),
    }
