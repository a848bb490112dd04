"""Devices that inherit from templates with `spec.from`."""

from typing import Any, NamedTuple

from .documents import Declaration
from .names import Names, qualify
from .places import Layer, Place, Written
from .ranges import name_of
from .schema.formats import LABPROOF, NETVIZ, ApiVersion
from .schema.reading import InvalidError, invalid, suggestion
from .schema.scalars import read_reference

MAX_CHAIN = 64


class Source(NamedTuple):
    """A declaration, and the file that holds it."""

    file: str
    namespace: str
    declaration: Declaration

    @property
    def name(self) -> str:
        return qualify(self.namespace, self.declaration.metadata.name)

    @property
    def written(self) -> Written:
        return self.declaration.written

    def place(self, *path: str | int) -> Place:
        return Place(self.file, self.declaration.index, path)


def ancestry(source: Source, templates: Names[Source]) -> list[Source]:
    """The document itself, then each template above it."""
    chain = [source]
    while chain[-1].written.spec.get("from") is not None:
        try:
            parent = _parent(chain[-1], templates)
        except InvalidError as error:
            if len(chain) == 1:
                raise InvalidError(error.under("spec", "from")) from None
            raise InvalidError(_unusable(chain[1].name).under("spec", "from")) from None
        if parent.declaration is source.declaration and parent.file == source.file:
            loop = " -> ".join(link.name for link in (*chain, parent))
            raise invalid(f"templates inherit in a loop: {loop}", "spec", "from", alias="NV-M003")
        if len(chain) > MAX_CHAIN:
            problem = f"this leads into a loop, or through over {MAX_CHAIN} templates"
            raise invalid(problem, "spec", "from", alias="NV-M004")
        chain.append(parent)
    return chain


def version_of(chain: list[Source]) -> ApiVersion:
    """A device is read as `labproof/v1` if it or any template above it is written so."""
    return LABPROOF if any(s.declaration.api_version == LABPROOF for s in chain) else NETVIZ


def merge(chain: list[Source]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for source in reversed(chain):
        own = source.written.spec
        inherited, merged = merged.get("interfaces"), _overlay(merged, own)
        if type(inherited) is list and type(own.get("interfaces")) is list:
            merged["interfaces"] = _overlay_interfaces(inherited, own["interfaces"])
    merged.pop("from", None)
    return merged


def slots_of(chain: list[Source], merged: dict[str, Any]) -> list[dict[int, int]]:
    """For each document of the chain: where it holds each of the merged interfaces."""
    interfaces = merged.get("interfaces")
    interfaces = interfaces if type(interfaces) is list else []
    named = {name_of(interface): at for at, interface in reversed(list(enumerate(interfaces)))}
    untouched = {id(interface): at for at, interface in enumerate(interfaces)}
    slots = []
    for source in chain:
        own = source.written.spec["interfaces"] if source.written.entries else []
        found = ((untouched.get(id(e), named.get(name_of(e))), at) for at, e in enumerate(own))
        slots.append({merged_at: at for merged_at, at in found if merged_at is not None})
    return slots


def layers_of(chain: list[Source], slots: list[dict[int, int]]) -> tuple[Layer, ...]:
    pairs = zip(chain, slots, strict=True)
    return tuple(Layer(s.file, s.declaration.index, s.written, own) for s, own in pairs)


def _parent(source: Source, templates: Names[Source]) -> Source:
    reference = read_reference(source.written.spec["from"])
    if parent := templates.resolve(reference, source.namespace):
        return parent
    if templates.is_rejected(reference, source.namespace):
        raise _unusable(reference)
    if rivals := templates.candidates(reference):
        listed = " or ".join(rival.name for rival in rivals)
        raise invalid(f"'{reference}' could be {listed}; write it in full", alias="NV-M001")
    hint = suggestion(reference, templates.qualified)
    raise invalid(f"no template is named '{reference}'{hint}", alias="NV-M001")


def _unusable(name: str) -> InvalidError:
    return invalid(f"the template '{name}' has errors of its own; fix those", alias="NV-M004")


def _overlay(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = base | own
    for key, value in own.items():
        if type(value) is dict and type(base.get(key)) is dict:
            merged[key] = _overlay(base[key], value)
    return merged


def _overlay_interfaces(inherited: list[Any], own: list[Any]) -> list[Any]:
    merged = list(inherited)
    free = {name: at for at, interface in enumerate(inherited) if (name := name_of(interface))}
    for interface in own:
        if (at := free.pop(name_of(interface) or "", None)) is None:
            merged.append(interface)
        else:
            merged[at] = _overlay(merged[at], interface)
    return merged
