"""The JSON Schema of a document, for editors.

It holds each value to its own form. What depends on another key or document is left to the
loader, so the schema takes every document that loads, and some that do not.
"""

import math
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from ..documents import KINDS, SPEC_IS_OPTIONAL, SPECS
from ..schema.devices import DEVICE_KINDS, DeviceSpec
from ..schema.diagrams import Point, Size
from ..schema.formats import API_VERSIONS, LABPROOF, NETVIZ, ApiVersion, InNetviz
from ..schema.interfaces import Interface, IPv4, IPv6, VirtualAddress
from ..schema.metadata import Metadata
from ..schema.power import Draw, PowerInput
from ..schema.protocols import (
    Aggregate,
    LocalAs,
    Network,
    OspfDefault,
    OspfInterface,
    Redistribution,
)
from ..schema.readers import Shape, shape_of
from ..schema.reading import Count, Record, fields_of
from ..schema.records import required_keys, simple_reader
from .sentences import about

_PAIR = {"title": "a pair of numbers", "type": "array", "minItems": 2, "maxItems": 2}
SHORT_FORMS: dict[type[Record], str | Shape] = {
    **dict.fromkeys((IPv4, IPv6), "addresses"),
    **dict.fromkeys((Network, Aggregate), "prefix"),
    **dict.fromkeys((Point, Size), _PAIR),
    VirtualAddress: "ip",
    OspfInterface: "name",
    Redistribution: "source",
    LocalAs: "asn",
    Draw: "typical",
    OspfDefault: {"title": "`true`", "const": True},
    PowerInput: {"title": "`pdu:outlet`", "type": "string", "pattern": "^[^:]+:[^:]+$"},
}
"""For each record with a `longhand`: the key that its short form gives, or that form's shape."""


class Variant(NamedTuple):
    version: ApiVersion = LABPROOF
    is_partial: bool = False
    """A template, or a device with one, may leave a required key to the other."""


class Shapes:
    """Makes the shapes of type hints. A record's goes into `definitions`, and is referred to."""

    def __init__(self) -> None:
        self.definitions: dict[str, Shape] = {}
        self.records: dict[str, type[Record]] = {}
        self._names: dict[tuple[type[Record], Variant], str] = {}

    def of(self, hint: Any, variant: Variant) -> Shape:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self._annotated(arguments[0], arguments[1:], variant)
        if origin in (Union, UnionType):
            [present] = [argument for argument in arguments if argument is not NoneType]
            return {"anyOf": [self.of(present, variant), {"type": "null"}]}
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin is tuple:
            # Interfaces merge with a template's. Any other list replaces it, and so is whole.
            inner = variant if arguments[0] is Interface else Variant(variant.version)
            return {"type": "array", "items": self.of(arguments[0], inner)}
        if origin is dict:
            keys, values = (self.of(argument, variant) for argument in arguments)
            return {"type": "object", "propertyNames": keys, "additionalProperties": values}
        if issubclass(hint, Record):
            return {"$ref": f"#/$defs/{self._define(hint, variant)}"}
        return shape_of(simple_reader(hint))

    def _annotated(self, base: Any, notes: tuple[Any, ...], variant: Variant) -> Shape:
        for note in reversed(notes):
            if isinstance(note, InNetviz) and variant.version == NETVIZ:
                return self.of(note.hint, variant)
            if isinstance(note, Count):
                bounds = {"minItems": note.least * (not variant.is_partial), "maxItems": note.most}
                return self.of(base, variant) | {
                    k: n for k, n in bounds.items() if 0 < n < math.inf
                }
            if callable(note):
                return shape_of(note)
        return self.of(base, variant)

    def _define(self, record: type[Record], variant: Variant) -> str:
        """Variants that come out alike share one definition."""
        if (record, variant) not in self._names:
            shape = self._record(record, variant)
            name = record.__name__ + ".netviz" * (variant.version == NETVIZ)
            name += ".partial" * variant.is_partial
            same = (n for n, known in self.definitions.items() if known == shape)
            self._names[record, variant] = name = next(same, name)
            self.definitions[name], self.records[name] = shape, record
        return self._names[record, variant]

    def _record(self, record: type[Record], variant: Variant) -> Shape:
        fields = {
            f.encode_name: self.of(f.type, variant) for f in fields_of(record, variant.version)
        }
        properties = {k: {"description": about(record, k)} | shape for k, shape in fields.items()}
        required = set() if variant.is_partial else required_keys(record, variant.version)
        mapping: Shape = {"type": "object", "properties": properties, "additionalProperties": False}
        if record is DeviceSpec and variant.is_partial:
            properties["from"] = {"description": about(record, "from"), "type": ["string", "null"]}
        if record is Interface:
            properties["range"] = {"description": about(record, "range"), "type": "string"}
            mapping["oneOf"] = [{"required": ["name"]}, {"required": ["range"]}]
            required -= {"name"}
        if required:
            mapping["required"] = sorted(required)
        if (short := SHORT_FORMS.get(record)) is not None:
            mapping = {"anyOf": [mapping, fields[short] if isinstance(short, str) else short]}
        return {"description": about(record)} | mapping


def json_schema() -> Shape:
    shapes = Shapes()
    cases = [_case(shapes, version) for version in reversed(API_VERSIONS)]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A document of a labproof inventory",
        "type": "object",
        "properties": {
            "apiVersion": {"description": "The document's format.", "enum": list(API_VERSIONS)},
            "kind": {"description": "What the document declares.", "enum": list(KINDS)},
            "metadata": shapes.of(Metadata, Variant()),
            "spec": {"description": "What its kind has to say.", "type": "object"},
        },
        "required": ["apiVersion", "kind", "metadata"],
        "additionalProperties": False,
        "allOf": [{"if": _has("kind", *SPEC_IS_OPTIONAL), "else": {"required": ["spec"]}}, *cases],
        "$defs": dict(sorted(shapes.definitions.items())),
    }


def _case(shapes: Shapes, version: ApiVersion) -> Shape:
    whole, partial = (shapes.of(DeviceSpec, Variant(version, flag)) for flag in (False, True))
    specs = {
        DEVICE_KINDS: {"if": {"required": ["from"]}, "then": partial, "else": whole},
        ("template",): partial,
    }
    for kind, record in SPECS.items():
        if record is not DeviceSpec:
            specs[kind,] = shapes.of(record, Variant(version))
    by_kind = [
        {"if": _has("kind", *kinds), "then": {"properties": {"spec": spec}}}
        for kinds, spec in specs.items()
    ]
    return {"if": _has("apiVersion", version), "then": {"allOf": by_kind}}


def _has(key: str, *values: str) -> Shape:
    return {"properties": {key: {"enum": list(values)}}, "required": [key]}
