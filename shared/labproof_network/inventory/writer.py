"""Records as YAML that loads back to the same records, saying only what is not a default.

The same records always give the same text, so that a second import is a small diff.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
import yaml

from labproof.formats.yaml import plain_scalar

from .elements import Element
from .model import Inventory
from .schema.addresses import Address
from .schema.devices import DeviceSpec, default_forwarding_of
from .schema.formats import LABPROOF, ApiVersion
from .schema.interfaces import Interface, VlanConfig
from .schema.metadata import Metadata
from .schema.reading import Record, fields_of, plain
from .schema.scalars import show_speed

_LINE_WIDTH = 1_000_000


def write(inventory: Inventory) -> dict[str, str]:
    """The text of each file by its path. Templates and ranges are written out in full."""
    files: dict[str, list[Element]] = {}
    for element in (*inventory.elements.values(), *inventory.sidecars):
        files.setdefault(element.file, []).append(element)
    return {
        path: to_yaml(
            to_document(element.kind, element.metadata, element.spec, element.api_version)
            for element in sorted(elements, key=lambda element: element.index)
        )
        for path, elements in sorted(files.items())
    }


def to_document(
    kind: str, metadata: Metadata, spec: Record, version: ApiVersion = LABPROOF
) -> dict[str, Any]:
    written = _concise(spec)
    if isinstance(spec, DeviceSpec):
        _leave_out_forwarding(kind, spec, written)
    for interface in written.get("interfaces", ()):
        _shorten_addresses(interface)
    return {"apiVersion": version, "kind": kind, "metadata": _concise(metadata), "spec": written}


def to_yaml(documents: Iterable[dict[str, Any]]) -> str:
    text: str = yaml.dump_all(
        documents,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=_LINE_WIDTH,
    )
    return text


def _concise(value: Any) -> Any:
    if isinstance(value, Record):
        return value.shorthand(_stated(value))
    if isinstance(value, tuple):
        return list(map(_concise, value))
    if isinstance(value, dict):
        return {key: _concise(entry) for key, entry in value.items()}
    return str(value) if isinstance(value, Address) and not value.is_anycast else plain(value)


def _stated(record: Record) -> dict[str, Any]:
    written = {}
    for field in fields_of(type(record), LABPROOF):
        value, factory = getattr(record, field.name), field.default_factory
        if value != (field.default if factory is msgspec.NODEFAULT else factory()):
            written[field.encode_name] = _spelled(field.encode_name, _concise(value))
    if isinstance(record, VlanConfig) and record.acceptable_frames == record.usual_frames:
        del written["acceptable_frames"]
    if isinstance(record, Interface):
        for key, family in (("ipv4", record.ipv4), ("ipv6", record.ipv6)):
            if family and family.mtu and family.mtu == record.mtu:
                del written[key]["mtu"]
    return written


def _spelled(key: str, value: Any) -> Any:
    if key in ("src_ports", "dst_ports"):
        return [int(span) if span.isdigit() else span for span in value]
    return show_speed(value) if key == "speed" else value


def _leave_out_forwarding(kind: str, spec: DeviceSpec, written: dict[str, Any]) -> None:
    """The kind implies whether a device forwards, and the device whether an interface does."""
    forwarding = spec.forwarding or default_forwarding_of(kind)
    if forwarding == default_forwarding_of(kind):
        written.pop("forwarding", None)
    for interface in written["interfaces"]:
        for family in interface.keys() & {"ipv4", "ipv6"}:
            if interface[family].get("forwarding") is getattr(forwarding, family):
                del interface[family]["forwarding"]


def _shorten_addresses(interface: dict[str, Any]) -> None:
    for family in ("ipv4", "ipv6"):
        if list(interface.get(family, ())) == ["addresses"]:
            interface[family] = interface[family]["addresses"]


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """PyYAML quotes what YAML 1.1 would misread, and the loader follows YAML 1.2."""
    style = None
    if not text.replace("\n", "").isprintable():
        style = '"'
    elif "\n" in text:
        style = "|"
    elif plain_scalar(text) != text:
        style = "'"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _represent_list(dumper: yaml.SafeDumper, entries: list[Any]) -> yaml.Node:
    """Words share a line. Sentences get one each, so that a diff shows which has changed."""
    has_sentence = any(isinstance(each, str) and " " in each for each in entries)
    return dumper.represent_sequence(
        "tag:yaml.org,2002:seq", entries, False if has_sentence else None
    )


_Dumper.add_representer(list, _represent_list)
_Dumper.add_representer(str, _represent_text)
