"""What one file declares. This depends on its content alone, so it can be cached by content."""

import re
from typing import Any, NamedTuple

from msgspec import Struct

from labproof.errors import SourceError
from labproof.formats.text import decode

from . import elements, ranges
from .elements import Element
from .places import SourceLines, Written
from .schema.devices import DEVICE_KINDS, DeviceSpec
from .schema.formats import API_VERSIONS, LABPROOF, NETVIZ, ApiVersion
from .schema.identity import GroupSpec
from .schema.links import SECRET_KEYS
from .schema.metadata import Metadata
from .schema.readers import one_of
from .schema.reading import Fault, InvalidError, Record, at_most, expected, fields_of, invalid
from .schema.records import record_reader, unknown_key, v1_key
from .schema.references import check_references
from .schema.style import ThemeSpec
from .yaml_stream import read_values

ELEMENT_TYPES: dict[str, type[Element]] = {
    **dict.fromkeys(DEVICE_KINDS, elements.Device),
    "cable": elements.Cable,
    "adapter": elements.Adapter,
    "tunnel": elements.Tunnel,
    "patchpanel": elements.PatchPanel,
    "pdu": elements.Pdu,
    "user": elements.User,
    "group": elements.Group,
    "layout": elements.Layout,
    "testsuite": elements.Suite,
    "note": elements.Note,
    "area": elements.Area,
    "legend": elements.Legend,
}
KINDS = (*ELEMENT_TYPES, "template", "theme")

SPECS: dict[str, type[Record]] = {
    kind: element.__annotations__["spec"] for kind, element in ELEMENT_TYPES.items()
} | {"theme": ThemeSpec}
_ENVELOPE = ("apiVersion", "kind", "metadata", "spec")
_HAVE_INTERFACES = (*DEVICE_KINDS, "adapter")
SPEC_IS_OPTIONAL = ("user", "group", "layout")
_NAME_IN_TEXT = re.compile(
    r"""^metadata:(?:\s*\{[^}\n]*?|(?:.*\n(?=[ \t#\n<=>]))+?[ \t]+)\bname:\s*["']?([\w.-]+)""",
    re.MULTILINE,
)
_WORD = re.compile(r"[\w.-]+")
_UNNAMED = Metadata(name="")
_read_kind = one_of(KINDS, "NV-D003")


class Declaration(Struct, eq=False):
    """A document whose envelope is sound.

    With a template or a range in it, `spec` is None and `raw` waits for the loader, which knows
    the other files and how much they have expanded to already.
    """

    index: int
    api_version: ApiVersion
    kind: str
    metadata: Metadata
    spec: Any
    raw: dict[str, Any] | None = None
    lines: SourceLines | None = None
    _written: Written | None = None

    @property
    def written(self) -> Written:
        """Raises InvalidError for a bad range."""
        if self._written is None:
            self._written = ranges.expand(self.raw or {})
        return self._written


class Rejection(NamedTuple):
    """A document, or the rest of a file, that cannot be used.

    Its `names` and `words` let rules tell a real problem from an echo of this one.
    """

    document: int | None
    faults: list[Fault]
    names: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    kind: str | None = None
    line: int | None = None
    column: int | None = None


Parsed = tuple[Declaration | Rejection, ...]


def parse_file(data: bytes) -> Parsed:
    found: list[Declaration | Rejection] = []
    text = None
    try:
        text = decode(data, "")
        for index, value in enumerate(read_values(text)):
            if value is not None and (parsed := parse_document(index, value)):
                found.append(parsed)
    except SourceError as error:
        text = data.decode(errors="replace") if text is None else text
        names, faults = tuple(_NAME_IN_TEXT.findall(text)), [Fault((), error.problem)]
        found.append(Rejection(None, faults, names, words_in(text), None, error.line, error.column))
    return tuple(found)


def read_spec(kind: str, name: str, value: Any, version: ApiVersion) -> Any:
    try:
        spec = record_reader(SPECS[kind], version)(value)
        if type(spec) is DeviceSpec:
            spec.complete(kind, name)
            if version == LABPROOF:
                check_references(spec)
        elif type(spec) is GroupSpec:
            spec.complete(name)
    except InvalidError as error:
        raise InvalidError(_reworded(kind, fault) for fault in error.under("spec")) from None
    return spec


def words_in(value: Any) -> frozenset[str]:
    return frozenset(word[0] for word in _WORD.finditer(str(value)))


def parse_document(index: int, value: Any) -> Declaration | Rejection | None:
    try:
        return _declare(index, value)
    except InvalidError as error:
        fields = value if type(value) is dict else {}
        name, kind = ranges.name_of(fields.get("metadata")), fields.get("kind")
        names = (name,) if name else ()
        return Rejection(index, error.faults, names, words_in(value), str(kind))


def _declare(index: int, value: Any) -> Declaration | None:
    kind = _kind_of(value)
    faults = _envelope_faults(value, kind)
    version: ApiVersion = LABPROOF if value.get("apiVersion") == LABPROOF else NETVIZ
    declaration = Declaration(index, version, kind, _UNNAMED, None)
    try:
        if "metadata" in value:
            declaration.metadata = record_reader(Metadata)(value["metadata"])
    except InvalidError as error:
        faults += error.under("metadata")
    try:
        if "spec" in value or kind in SPEC_IS_OPTIONAL:
            _read_body(declaration, value.get("spec", {}))
    except InvalidError as error:
        faults += error.faults
    if faults:
        raise InvalidError(faults)
    # A theme styles only a rendering that names it, so in an inventory it declares nothing.
    return None if kind == "theme" else declaration


def _kind_of(value: Any) -> str:
    if type(value) is not dict:
        raise expected("a mapping of apiVersion, kind, metadata and spec", value, "NV-D001")
    if "kind" not in value:
        hint = "this key is required; list a file that is not inventory in .netvizignore"
        raise invalid(hint, "kind", alias="NV-D001")
    try:
        return str(_read_kind(value["kind"]))
    except InvalidError as error:
        raise InvalidError(error.under("kind")) from None


def _envelope_faults(value: dict[str, Any], kind: str) -> list[Fault]:
    faults = []
    if tuple(value) != _ENVELOPE:
        needed = _ENVELOPE[:-1] if kind in SPEC_IS_OPTIONAL else _ENVELOPE
        faults += [Fault((k,), "this key is required", "NV-D001") for k in needed if k not in value]
        faults += at_most(unknown_key(key, _ENVELOPE) for key in value if key not in _ENVELOPE)
    if (version := value.get("apiVersion", NETVIZ)) not in API_VERSIONS:
        faults += expected(" or ".join(API_VERSIONS), version, "NV-D002").under("apiVersion")
    return faults


def _read_body(declaration: Declaration, spec: Any) -> None:
    kind = declaration.kind
    if type(spec) is not dict:
        alias = "NV-M005" if kind == "template" else "NV-D004"
        raise InvalidError(expected("a mapping", spec, alias).under("spec"))
    if kind == "template":
        _check_template_keys(spec, declaration.api_version)
    elif "from" in spec and kind not in DEVICE_KINDS:
        raise invalid(f"a {kind} cannot inherit from a template", "spec", "from", alias="NV-M006")
    if (
        kind == "template"
        or "from" in spec
        or (kind in _HAVE_INTERFACES and ranges.has_ranges(spec))
    ):
        declaration.raw = spec
    else:
        declaration.spec = read_spec(kind, declaration.metadata.name, spec, declaration.api_version)


def _check_template_keys(spec: dict[str, Any], version: ApiVersion) -> None:
    known = [*(field.encode_name for field in fields_of(DeviceSpec, version)), "from"]
    newer = DeviceSpec.__struct_encode_fields__
    unknown = at_most(
        v1_key(key, "NV-M005") if key in newer else unknown_key(key, known, "NV-M005")
        for key in spec
        if key not in known
    )
    if unknown:
        raise InvalidError(InvalidError(unknown).under("spec"))


def _reworded(kind: str, fault: Fault) -> Fault:
    if kind == "tunnel" and fault.alias == "NV-D005" and fault.path[-1] in SECRET_KEYS:
        problem = "an inventory holds no secrets; record only the method, as 'auth'"
        return Fault(fault.path, problem, "NV-T010")
    return fault
