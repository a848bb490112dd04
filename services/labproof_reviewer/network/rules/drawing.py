"""Layouts, notes and styles."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from labproof_network.inventory import Area, Element, Inventory, Layout, Note
from labproof_network.inventory.names import qualify
from labproof_network.inventory.schema.diagrams import Selector
from labproof_network.inventory.schema.style import Style, resolve_colour

from ..findings import Problem, rule
from .wording import unresolved

Trait = tuple[str, ...]


def _is_gone(inventory: Inventory, reference: str, namespace: str) -> bool:
    found = inventory.resolve(reference, namespace)
    return found is None and not inventory.names.is_rejected(reference, namespace)


@rule("W138", "NV-Y001", title="layout places something that is gone")
def stale_geometry(inventory: Inventory) -> Iterator[Problem]:
    """A layout has an entry for an element or folder that does not exist.

    It places nothing, and can be removed. Keys such as `subnet:10.0.0.0/24` are not checked.
    """
    layouts = [sidecar for sidecar in inventory.sidecars if isinstance(sidecar, Layout)]
    namespaces = {element.namespace for element in inventory.elements.values()} if layouts else ()
    folders = {folder for namespace in namespaces for folder in _enclosing(namespace)}
    for layout in layouts:
        for name, view in layout.spec.views.items():
            placed = [*product(["nodes"], view.nodes), *product(["edges"], view.edges)]
            declared = [
                (section, key) for section, key in placed if ":" not in key and "#" not in key
            ]
            stale = [entry for entry in declared if _is_gone(inventory, entry[1], layout.namespace)]
            for key in view.groups:
                if qualify(layout.namespace, key) not in folders:
                    stale.append(("groups", key))
            for section, key in stale:
                message = f"{layout} places '{key}' in its {name} view, but there is no such thing"
                path = ("spec", "views", name, section, key)
                yield Problem(layout, path, message, f"{name} {section} {key}")


def _enclosing(namespace: str) -> list[str]:
    """The root, and every folder from there down to this one."""
    parts = namespace.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]


@rule("W142", "NV-G001", title="note or area about something that is gone")
def stale_annotation(inventory: Inventory) -> Iterator[Problem]:
    """A note's anchor or an area's member does not exist.

    The drawing goes on explaining a network that has changed.
    """
    for sidecar in inventory.sidecars:
        for path, reference in _mentions(sidecar):
            if _is_gone(inventory, reference, sidecar.namespace):
                why = unresolved(inventory, reference, sidecar.namespace)
                message = f"{sidecar} is about '{reference}', but {why}"
                yield Problem(sidecar, ("spec", *path), message, reference)


def _mentions(sidecar: Element) -> list[tuple[tuple[str, str | int], str]]:
    if isinstance(sidecar, Area):
        return [(("members", index), name) for index, name in enumerate(sidecar.spec.members)]
    if isinstance(sidecar, Note) and (anchor := sidecar.spec.anchor):
        return [
            (("anchor", "link" if anchor.link else "element"), anchor.link or anchor.element or "")
        ]
    return []


@rule("W143", "NV-G004", title="area that selects nothing", echo="always")
def empty_area(inventory: Inventory) -> Iterator[Problem]:
    """An area's selector matches no element.

    A label or folder was probably renamed. An area with a rectangle of its own is exempt.
    """
    areas = [s for s in inventory.sidecars if isinstance(s, Area) and not s.spec.is_rectangle]
    selectors = {area: area.spec.selector for area in areas if area.spec.selector}
    having: dict[Trait, set[Element]] = defaultdict(set)
    for element in inventory.elements.values() if selectors else ():
        for trait in _traits(element):
            having[trait].add(element)
    for area, selector in selectors.items():
        needed = [("folder", _folder_of(selector, area.namespace)), *_label_traits(selector.labels)]
        kinds = [[("kind", kind)] for kind in selector.kinds] or [[]]
        sets = (sorted((having[trait] for trait in (*needed, *kind)), key=len) for kind in kinds)
        if not any(all(e in rest for rest in others) for fewest, *others in sets for e in fewest):
            yield Problem(area, ("spec", "selector"), f"{area} selects no element")


def _traits(element: Element) -> list[Trait]:
    folders = (("folder", folder) for folder in _enclosing(element.namespace))
    return [("kind", element.kind), *folders, *_label_traits(element.metadata.labels)]


def _label_traits(labels: dict[str, str]) -> list[Trait]:
    return [("label", *label) for label in labels.items()]


def _folder_of(selector: Selector, namespace: str) -> str:
    folder = (selector.namespace or "").strip("/")
    is_absolute = not folder or f"{folder}/".startswith(f"{namespace}/")
    return folder if is_absolute else qualify(namespace, folder)


def _styles(inventory: Inventory) -> Iterator[tuple[Element, Style]]:
    return ((e, e.spec.style) for e in inventory.elements.values() if e.spec.style)


@rule("W144", "NV-Z003", title="invisible element")
def invisible(inventory: Inventory) -> Iterator[Problem]:
    """An element is styled with `opacity: 0`.

    Its links are drawn to an empty spot.
    """
    for element, style in _styles(inventory):
        if style.opacity == 0:
            message = f"{element} has opacity 0, so it cannot be seen"
            yield Problem(element, ("spec", "style", "opacity"), message)


@rule("W145", "NV-Z005", title="label in the colour of its fill")
def unreadable_label(inventory: Inventory) -> Iterator[Problem]:
    """An element's `fontColor` is the same colour as its `fill`.

    The label cannot be read. A transparent fill is exempt.
    """
    for element, style in _styles(inventory):
        if style.fill and style.font_color:
            fill = resolve_colour(style.fill)
            if fill != "none" and fill == resolve_colour(style.font_color):
                message = f"{element} has a label of {style.font_color} on a fill of {style.fill}"
                yield Problem(
                    element, ("spec", "style", "fontColor"), f"{message}, the same colour"
                )
