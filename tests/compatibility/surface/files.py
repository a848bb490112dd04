"""The keys of the files that users write."""

from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import msgspec
from pydantic import BaseModel

from tests.compatibility.surface import product
from tests.compatibility.surface.facts import REQUIRED, path
from tests.compatibility.surface.schemas import fields


def files():
    found = fields("plan", _model_with("steps", "vars", "cleanup").model_json_schema())
    found |= fields(
        "labproof.yaml", _model_with("inventory", "untested", "version").model_json_schema()
    )
    found |= _landscape()
    found |= _record("inventory metadata", product.named("Metadata"))
    for kind, element in product.named("ELEMENT_TYPES").items():
        found |= _record(f"inventory {kind}", element.__annotations__["spec"])
    return found


def _model_with(*keys):
    [model] = [m for m in product.subclasses(BaseModel) if set(keys) <= set(m.model_fields)]
    return model


def _landscape():
    """Each driver reads its own keys from an entry, so these are all the drivers' keys."""
    found = {}
    for model in product.subclasses(product.named("Declared")):
        for name, field in model.model_fields.items():
            alias = field.validation_alias or name
            for key in getattr(alias, "choices", [alias]):
                found[path("Landscape or credentials", key)] = set()
    return found


def _record(name, annotation, required=False):
    options = list(_options(annotation))
    found = {name: {REQUIRED} if required else set()}
    for option in options:
        origin, arguments = get_origin(option), get_args(option)
        if origin is Literal:
            found[name] |= {f"choice {choice}" for choice in arguments}
        elif origin in (tuple, list, frozenset):
            found[name].add("type list")
            found |= _record(path(name, "[]"), arguments[0])
        elif origin is dict:
            found[name].add("type mapping")
            found |= _record(path(name, "{}"), arguments[1])
        elif option in (str, int, float, bool):
            found[name].add(f"type {option.__name__}")
        elif hasattr(option, "longhand"):
            found[name].add("type mapping")
            for field in msgspec.structs.fields(option):
                found |= _record(path(name, field.encode_name), field.type, field.required)
    return found


def _options(annotation):
    if get_origin(annotation) is Annotated:
        base, *notes = get_args(annotation)
        # What netviz's format takes, where labproof's own takes more.
        yield from _options(next((note.hint for note in notes if hasattr(note, "hint")), base))
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _options(member)
    else:
        yield annotation
