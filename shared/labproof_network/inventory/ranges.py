"""`range: eth[1-48]` declares many interfaces at once."""

import re
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

from .places import Written
from .schema.reading import InvalidError, expected, invalid

MAX_INTERFACES = 4096
_MAX_SPANS = 4
_MAX_CHARACTERS = 4_000_000
_SPAN = re.compile(r"\[([0-9]{1,18})-([0-9]{1,18})\]")
_PLACEHOLDER = re.compile(r"\{\{|\}\}|%%|%d|\{([0-9]{0,9})\}|[{}]")


def has_ranges(spec: dict[str, Any]) -> bool:
    entries = spec.get("interfaces")
    return type(entries) is list and any(type(e) is dict and "range" in e for e in entries)


def expand(spec: dict[str, Any]) -> Written:
    entries = spec.get("interfaces")
    if type(entries) is not list:
        return Written(spec)
    interfaces: list[Any] = []
    sources: list[int] = []
    for index, entry in enumerate(entries):
        try:
            ranged = type(entry) is dict and "range" in entry
            made = _expand_entry(entry, MAX_INTERFACES - len(interfaces)) if ranged else [entry]
        except InvalidError as error:
            raise InvalidError(error.under("spec", "interfaces", index)) from None
        interfaces += made
        sources += [index] * len(made)
    _refuse_collisions(entries, interfaces, sources)
    return Written({**spec, "interfaces": interfaces}, tuple(sources))


def count_interfaces(spec: dict[str, Any]) -> int:
    """How many `expand` would make, without making them. A range that it refuses makes none."""
    entries = spec.get("interfaces")
    total = 0
    for entry in entries if type(entries) is list else ():
        if type(entry) is not dict or "range" not in entry:
            total += 1
            continue
        with suppress(InvalidError):
            count = prod(len(numbers) for numbers, _ in _split(entry["range"])[1])
            total += count if total + count <= MAX_INTERFACES else 0
    return total


def name_of(interface: Any) -> str | None:
    name = interface.get("name") if type(interface) is dict else None
    return name if type(name) is str else None


def _expand_entry(entry: dict[str, Any], room: int) -> list[dict[str, Any]]:
    if "name" in entry:
        raise invalid("give name or range, not both", "range", alias="NV-R001")
    literals, spans = _split(entry["range"])
    if (count := prod(len(numbers) for numbers, _ in spans)) > room:
        problem = f"an element may have at most {MAX_INTERFACES} interfaces"
        raise invalid(problem, "range", alias="NV-R003")
    if count * len(str(entry)) > _MAX_CHARACTERS:
        raise invalid(
            f"this expands to over {_MAX_CHARACTERS:,} characters", "range", alias="NV-R003"
        )
    shared = {key: value for key, value in entry.items() if key != "range"}
    made = []
    for values in product(*([str(n).zfill(width) for n in numbers] for numbers, width in spans)):
        name = "".join(a + b for a, b in zip(literals, (*values, ""), strict=True))
        interface = {"name": name, **shared}
        if type(shared.get("description")) is str:
            interface["description"] = _describe(shared["description"], values)
        made.append(interface)
    return made


def _split(pattern: Any) -> tuple[list[str], list[tuple[range, int]]]:
    """The text around the spans, and each span's numbers and width."""
    parts = _SPAN.split(pattern) if type(pattern) is str else [""]
    literals = parts[::3]
    bounds = zip(parts[1::3], parts[2::3], strict=True)
    spans = [(range(int(low), int(high) + 1), len(low)) for low, high in bounds]
    stray = any("[" in literal or "]" in literal for literal in literals)
    if stray or not 1 <= len(spans) <= _MAX_SPANS or not all(numbers for numbers, _ in spans):
        error = expected("a name with one to four rising spans, like eth[1-48]", pattern, "NV-R002")
        raise InvalidError(error.under("range"))
    return literals, spans


def _describe(template: str, values: tuple[str, ...]) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}", "%%"):
            return found[0][0]
        if found[0] in ("{}", "%d"):
            return values[-1]
        if found[1] and int(found[1]) < len(values):
            return values[int(found[1])]
        problem = f"'{found[0]}' names no span of the range; double a brace that is only text"
        raise invalid(problem, "description", alias="NV-R005")

    return _PLACEHOLDER.sub(fill, template)


def _refuse_collisions(entries: list[Any], interfaces: list[Any], sources: list[int]) -> None:
    first: dict[str | None, int] = {}
    for interface, index in zip(interfaces, sources, strict=True):
        name = name_of(interface)
        earlier = first.setdefault(name, index)
        if name and earlier != index and ("range" in entries[earlier] or "range" in entries[index]):
            key = "range" if "range" in entries[index] else "name"
            problem = f"spec.interfaces[{earlier}] declares '{name}' too"
            raise invalid(problem, "spec", "interfaces", index, key, alias="NV-R004")
