"""What a lab's devices printed, as an inventory. `drift` compares that with the declared one."""

from collections.abc import Sequence

from labproof.errors import SourceError

from ..configs.device import read_configuration
from ..drafts import Imported, as_name, cable
from ..specs import refusal
from .cabling import seen_cables
from .captures import Capture, Observation
from .linux import lldpd_neighbours, read_linux

NOT_READ_ON_LINUX = "on Linux, firewalls, policy routing and services are not observed"


def observe(capture: Capture) -> Observation:
    try:
        seen = _read(capture)
        assert seen.draft
        if problem := refusal(seen.draft.kind, seen.draft.spec):
            raise ValueError(f"what it printed is not understood: {problem}")
    except ValueError as error:
        return Observation(capture, unseen={"interfaces": str(error)})
    return seen


def as_imported(observations: Sequence[Observation]) -> Imported:
    """A device that should have answered and did not is a problem, or it would look deleted."""
    imported = Imported()
    for seen in observations:
        capture = seen.capture
        if seen.draft:
            imported.drafts.append(seen.draft)
        elif capture.platform:
            problem = f"not observed: {seen.unseen['interfaces']}"
            imported.problems.append(SourceError(as_name(capture.device), problem))
        unseen = {
            str(k): why for k, why in seen.unseen.items() if k not in ("switching", "filters")
        }
        unseen |= {f"VLANs of {port}": why for port, why in seen.switched.items() if why}
        if seen.draft and "neighbours" in capture.failures:
            unseen["LLDP"] = capture.failures["neighbours"]
        imported.left_out += (
            f"{capture.device}: {aspect} not observed: {why}" for aspect, why in unseen.items()
        )
    cables, unplaced = seen_cables(observations)
    for ends in cables:
        a, b = (f"{as_name(device)}:{port}" for device, port in ends)
        imported.drafts.append(cable("cables", None, a, b))
    imported.left_out += (f"{':'.join(end)}: cable not observed: {why}" for end, why in unplaced)
    if any(seen.capture.platform == "linux" for seen in observations):
        imported.notes.append(NOT_READ_ON_LINUX)
    if any(seen.capture.is_twin for seen in observations):
        imported.notes.append(
            "a twin does not show what is in a VRF or a namespace, a switch port with no cable, or "
            "a trunk's VLAN that is not in use; it takes down both ends of a link that is down"
        )
    return imported


def _read(capture: Capture) -> Observation:
    needed = "interfaces" if capture.platform == "linux" else "configuration"
    if needed not in capture.outputs:
        raise ValueError(capture.failures[needed])
    if capture.platform == "linux":
        try:
            capture.neighbours = lldpd_neighbours(capture.outputs.get("neighbours", "{}"))
        except ValueError as error:
            capture.failures["neighbours"] = str(error)
        return read_linux(capture)
    name, text = as_name(capture.device), capture.outputs[needed]
    draft = read_configuration(name, text, capture.platform)
    if "labels" in draft.metadata or not text.strip():
        raise ValueError("its configuration is empty, or is not understood")
    seen = Observation(capture, draft._replace(metadata={"name": name}), hostname=draft.name)
    if capture.platform == "frr":
        reason = "FRR's configuration does not show the kernel's"
        seen.unseen = dict.fromkeys(("interfaces", "routes", "forwarding", "switching"), reason)
        seen.unseen["filters"] = reason
    return seen
