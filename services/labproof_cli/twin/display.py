"""A twin and its probes, in words."""

from collections.abc import Sequence

from labproof.formats.plaintext import first_few
from labproof.twins import FlowHop, FlowResult, TwinReport
from labproof_landscape.twin.protocol import State

_MOST_NAMES = 4
_MOST_NOTES = 12
_PARTIAL = "Routers far from these devices are left out of the twin, so paths may be missing."


def status(report: TwinReport, state: State) -> str:
    hours, minutes = divmod(state.seconds_left // 60, 60)
    counts = (
        f"devices: {len(report.devices)}, routers: {report.routers}, links: {len(report.links)}"
    )
    lines = [f"The twin is up ({counts}). It stops by itself in {hours} h {minutes} min."]
    broken = {
        "Powered off": state.powered_off,
        "Cut": state.cut,
        "Tunnel ends that are down": state.tunnel_ends_down,
    }
    lines += [f"{title}: {', '.join(names)}" for title, names in broken.items() if names]
    for kind, title in (("replaced", "Replaced:"), ("left-out", "Left out:")):
        notes = [note for note in report.notes if note.kind == kind]
        lines += [title] * bool(notes)
        for note in notes[:_MOST_NOTES]:
            lines.append(
                f"  {first_few(note.elements, _MOST_NAMES)} {note.field}".rstrip()
                + f": {note.reason}"
            )
        if len(notes) > _MOST_NOTES:
            lines.append(f"  and {len(notes) - _MOST_NOTES} more, which --json lists")
    return "\n".join(lines)


def trace(result: FlowResult, report: TwinReport) -> str:
    flow = result.flow
    what = f"{flow.protocol}/{flow.port}" if flow.port else flow.protocol
    verdict = "works" if result.delivered else f"fails: {result.reason}"
    lines = [f"On the twin, {what} from {flow.source} to {flow.destination} {verdict}"]
    for number, path in enumerate(result.paths, 1):
        lines += [f"path {number}: {path.reason}", f"  there  {_route(path.hops)}"]
        lines += [f"  back   {_route(path.reply_hops)}"] * bool(path.reply_hops)
    return "\n".join(lines + [_PARTIAL] * report.is_partial)


def _route(hops: Sequence[FlowHop]) -> str:
    def words(hop: FlowHop) -> str:
        name = f"{hop.device}@{hop.instance}" if hop.instance else hop.device
        return f"{name} ({hop.egress})" if hop.egress else name

    return " > ".join(map(words, hops))
