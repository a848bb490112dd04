"""A folder of configurations, flat or laid out as a Batfish snapshot."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping

from labproof.errors import SourceError
from labproof.formats.text import skim
from labproof_network.inventory.trees import MAX_FILE_BYTES, TOO_LARGE

from ..drafts import Draft, Imported, Text, as_name
from ..labels import UNKNOWN_PLATFORM, UNSUPPORTED
from .assumptions import list_assumptions
from .batfish import Edge, read_edges, read_host
from .cabling import add_cables
from .daemons import DAEMONS_FILE, stopped_daemons
from .device import name_from_path, read_configuration
from .text import decode_configuration

_TOPOLOGY = "layer1_topology.json"
_HOST = re.compile(r"hosts/.*\.json")
# Batfish reads these too, and they affect traffic.
_UNREAD = re.compile(
    r"(?:aws|azure|sonic)_configs/|checkpoint_management/|external_bgp_announcements\.json"
    r"|(?:batfish/)?(?:isp_config|runtime_data|\w+_blacklist)(?:\.json)?$"
)


def read_snapshot(files: Mapping[str, bytes]) -> Imported | None:
    """None if no file is recognised as a configuration. With `configs/`, only those count."""
    imported, rule_files = Imported(), set[str | None]()
    is_snapshot = any(path.startswith("configs/") for path in files)
    hosts = list(filter(_HOST.fullmatch, files))
    for path in hosts:
        try:
            host, rules = read_host(path, files)
            imported.drafts.append(host)
            rule_files.add(rules)
        except SourceError as error:
            imported.problems.append(error)
    devices = []
    for path in (path for path in files if path not in rule_files and path not in hosts):
        try:
            if device := _device_in(path, files[path], is_snapshot):
                _check_daemons(device, files)
                devices.append(device)
            elif posixpath.basename(path) != DAEMONS_FILE:
                imported.passed_over.add(path)
        except SourceError as error:
            imported.problems.append(error)
    if all(map(_is_unrecognised, devices)) and not any(
        _is_recognised_in_part(files.get(problem.source, b"")) for problem in imported.problems
    ):
        return None
    imported.drafts[:0] = devices
    _name_apart(imported.drafts)
    add_cables(imported, *_edges(files, imported))
    list_assumptions(imported)
    return imported


def _device_in(path: str, data: bytes, is_snapshot: bool) -> Draft | None:
    if _UNREAD.match(path):
        return read_configuration(path, data.hex(), UNKNOWN_PLATFORM)
    if posixpath.basename(path) == DAEMONS_FILE:
        return None
    is_placed = path.startswith("configs/")
    if not is_placed and (path.endswith(".json") or path.startswith("iptables/")):
        return None
    # A terminal's log may have a NUL too, so that alone does not make a file binary.
    is_binary = "\0" in skim(data[:MAX_FILE_BYTES])
    must_be_recognised = not is_placed and (is_snapshot or is_binary)
    if must_be_recognised and not _is_recognised_in_part(data[:MAX_FILE_BYTES]):
        return None
    if len(data) > MAX_FILE_BYTES:
        raise SourceError(path, TOO_LARGE)
    return read_configuration(path, decode_configuration(data, path))


def _check_daemons(device: Draft, files: Mapping[str, bytes]) -> None:
    path = posixpath.join(posixpath.dirname(device.file), DAEMONS_FILE)
    configuration = device.spec["configuration"]
    if path in files and configuration["platform"] == "frr":
        text = decode_configuration(files[path], path)
        configuration["not_understood"] += stopped_daemons(device, path, text)


def _is_recognised_in_part(data: bytes) -> bool:
    """A configuration with a byte that is not UTF-8 must give its error, and not be passed over."""
    return not _is_unrecognised(read_configuration("", skim(data)))


def _is_unrecognised(device: Draft) -> bool:
    return bool(device.metadata.get("labels", {}).get(UNSUPPORTED) == UNKNOWN_PLATFORM)


def _name_apart(devices: list[Draft]) -> None:
    """Devices that share a hostname are named after their files, or else their paths."""
    for rename in (name_from_path, as_name):
        counts = Counter(device.name.lower() for device in devices)
        for device in (device for device in devices if counts[device.name.lower()] > 1):
            if rename is name_from_path:
                entry = Text(
                    f"another file also configures a device called {device.name}", device.line
                )
                device.list_line(entry)
            device.metadata["name"] = rename(device.file)


def _edges(files: Mapping[str, bytes], imported: Imported) -> tuple[str, list[Edge]]:
    for path in filter(files.__contains__, (f"batfish/{_TOPOLOGY}", _TOPOLOGY)):
        imported.passed_over.discard(path)
        try:
            return path, read_edges(path, files[path])
        except SourceError as error:
            imported.problems.append(error)
    return "", []
