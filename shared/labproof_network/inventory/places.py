"""Where a value was written, once ranges have been expanded and templates merged."""

from typing import Any, NamedTuple

from .schema.reading import KeyPath


class Place(NamedTuple):
    """A value in a file. `document` is None for a problem with the file itself."""

    file: str
    document: int | None = None
    path: KeyPath = ()
    line: int | None = None
    column: int | None = None


SourceLines = dict[KeyPath, tuple[str, int]]
"""For an imported document, the file and line that stated each value. It has the empty path."""


def stated_at(lines: SourceLines, path: KeyPath) -> Place:
    """The line of the value, or else of the nearest one that holds it."""
    file, line = next(lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in lines)
    return Place(file, None, path, line)


class Written(NamedTuple):
    """A spec with its ranges expanded, and the index of the entry that gave each interface."""

    spec: dict[str, Any]
    entries: tuple[int, ...] = ()


class Layer(NamedTuple):
    """One document that went into an element: its own, or a template."""

    file: str
    document: int
    written: Written
    # For each interface of the finished element, its position in `written`, if it has one.
    slots: dict[int, int]


def trace(layers: tuple[Layer, ...], path: KeyPath) -> Place:
    """The place in the nearest layer that says the most about `path`."""
    candidates = [_find(layer, path) for layer in layers]
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _find(layer: Layer, path: KeyPath) -> tuple[int, Place]:
    expanded, written = list(path), list(path)
    if path[:2] == ("spec", "interfaces") and len(path) > 2 and isinstance(path[2], int):
        if (slot := layer.slots.get(path[2])) is None:
            return 0, Place(layer.file, layer.document, path[:2])
        expanded[2], written[2] = slot, layer.written.entries[slot]
    return _depth({"spec": layer.written.spec}, expanded), Place(
        layer.file, layer.document, (*written,)
    )


def _depth(value: Any, path: list[str | int]) -> int:
    for depth, step in enumerate(path):
        if isinstance(value, list) and depth == 2 and path[1] == "interfaces":
            value = value[int(step)]
        elif not isinstance(value, dict):
            break  # Anything but a mapping replaces all that a template says below it.
        elif step in value:
            value = value[step]
        else:
            return depth
    return len(path)
