"""From a tree of files to an inventory. A bad file or document costs only itself."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..findings import load_error
from . import templates
from .documents import (
    ELEMENT_TYPES,
    Declaration,
    Parsed,
    Rejection,
    parse_file,
    read_spec,
    words_in,
)
from .elements import Element, Sidecar
from .ignore import Ignores
from .model import Inventory
from .names import Names, qualify
from .places import Layer, Place, trace
from .schema.reading import Fault, InvalidError
from .templates import Source
from .trees import MAX_FILE_BYTES, TOO_LARGE, FileTree, is_document

_DUPLICATE_ALIAS = {
    "template": "NV-M002",
    "layout": "NV-Y002",
    "testsuite": "NV-K001",
    **dict.fromkeys(("note", "area", "legend"), "NV-G002"),
}


class _Merged(NamedTuple):
    templates: tuple[Declaration, ...]
    slots: list[dict[int, int]]
    spec: Any
    faults: list[Fault]


class _Entry(NamedTuple):
    parsed: Parsed
    # By document index: the outcome with the templates that it was last merged with.
    merged: dict[int, _Merged]


class ParseCache:
    """Parsed files by content id. The least recently used go first. Threads may share it."""

    def __init__(self, max_files: int = 100_000) -> None:
        self._max_files = max_files
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, content_id: str) -> bool:
        return content_id in self._entries

    def entries(self, tree: FileTree, paths: list[str]) -> list[_Entry]:
        ids = [tree.ids[path] for path in paths]
        with self._lock:
            found = {key: entry for key in ids if (entry := self._entries.pop(key, None))}
            self._entries.update(found)
        missing = {key: path for key, path in zip(ids, paths, strict=True) if key not in found}
        contents = tree.read(list(missing.values())) if missing else ()
        fresh = {key: _Entry(_parse(data), {}) for key, data in zip(missing, contents, strict=True)}
        with self._lock:
            self._entries.update(fresh)
            while len(self._entries) > self._max_files:
                self._entries.popitem(last=False)
        found |= fresh
        return [found[key] for key in ids]


def _parse(data: bytes) -> Parsed:
    if len(data) > MAX_FILE_BYTES:
        return (Rejection(None, [Fault((), TOO_LARGE)]),)
    return parse_file(data)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building many long-lived objects sets the garbage collector off again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def load(tree: FileTree, cache: ParseCache | None = None) -> Inventory:
    """Whatever is wrong with the files ends up in the inventory's `errors`."""
    with collector_paused():
        return _Loader(tree).load(cache or ParseCache())


class _Loader:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._inventory = Inventory(tree)
        self._templates: Names[Source] = Names()
        self._sidecars: dict[tuple[str, str], Element] = {}

    def load(self, cache: ParseCache) -> Inventory:
        self._discover()
        paths = self._inventory.files
        files = list(zip(paths, cache.entries(self._tree, paths), strict=True))
        for path, entry in files:
            for found in entry.parsed:
                if isinstance(found, Rejection):
                    self._reject(path, found)
                elif found.kind == "template":
                    self._add_template(Source(path, path.rpartition("/")[0], found))
        for template in self._templates.qualified.values():
            self._ancestry(template)
        for path, entry in files:
            self._add_elements(path, entry)
        return self._inventory

    def _discover(self) -> None:
        tree, inventory = self._tree, self._inventory
        ignores = Ignores(tree)
        for path in [tree.only] if tree.only else sorted(filter(is_document, tree.ids)):
            (inventory.ignored if ignores.excludes(path) else inventory.files).append(path)
        for error in ignores.errors:
            self._fail(Place(error.source, line=error.line), Fault((), error.problem))
        for path, problem in tree.refused.items():
            if not ignores.excludes_either(path):
                self._fail(
                    Place(path), Fault((), problem, "NV-L003" if "link" in problem else None)
                )

    def _add_template(self, source: Source) -> None:
        if first := self._templates.claim(source.name, source.declaration.metadata.name, source):
            index = source.declaration.index
            self._fail_duplicate("template", source.name, source.file, index, first.file)

    def _add_elements(self, path: str, entry: _Entry) -> None:
        namespace = path.rpartition("/")[0]
        for found in entry.parsed:
            if isinstance(found, Rejection) or found.kind == "template":
                continue
            spec, layers = found.spec, tuple[Layer, ...]()
            if spec is None:
                spec, layers = self._merge(Source(path, namespace, found), entry)
            if spec is not None:
                name, kind = qualify(namespace, found.metadata.name), found.kind
                make = ELEMENT_TYPES[kind]
                self._add(
                    make(name, namespace, kind, path, found.index, layers, found.metadata, spec)
                )

    def _add(self, element: Element) -> None:
        if not isinstance(element, Sidecar):
            first = self._inventory.names.claim(element.name, element.metadata.name, element)
        elif (first := self._sidecars.get((element.kind, element.name))) is None:
            self._sidecars[element.kind, element.name] = element
            self._inventory.sidecars.append(element)
        if first is not None:
            self._fail_duplicate(
                element.kind, element.name, element.file, element.index, first.file
            )
            self._inventory.rejected_words |= words_in(element.spec)

    def _ancestry(self, source: Source) -> list[Source] | None:
        try:
            return templates.ancestry(source, self._templates)
        except InvalidError as error:
            for fault in error.faults:
                self._fail(Place(source.file, source.declaration.index, fault.path), fault)
            return None

    def _merge(self, source: Source, entry: _Entry) -> tuple[Any, tuple[Layer, ...]]:
        """The spec with its templates, or None after reporting why not."""
        spec, layers = None, tuple[Layer, ...]()
        if chain := self._ancestry(source):
            merged = _merge_once(chain, entry)
            spec, layers = merged.spec, templates.layers_of(chain, merged.slots)
            self._fail_merged(source, layers, merged.faults)
        if spec is None:
            self._inventory.names.reject(source.namespace, source.declaration.metadata.name)
            self._inventory.rejected_words |= words_in(source.written.spec)
        return spec, layers

    def _fail_merged(self, source: Source, layers: tuple[Layer, ...], faults: list[Fault]) -> None:
        # One bad value in a range is one mistake, however many interfaces it gave.
        placed = {(trace(layers, fault.path), fault.problem): fault for fault in faults}
        for (place, problem), fault in placed.items():
            if place[:2] != (source.file, source.declaration.index):
                problem += f" (inherited by '{source.name}')"
            self._fail(place, fault._replace(problem=problem))

    def _reject(self, path: str, rejection: Rejection) -> None:
        for fault in rejection.faults:
            place = Place(path, rejection.index, fault.path, rejection.line, rejection.column)
            self._fail(place, fault)
        self._inventory.rejected_words |= rejection.words
        namespace = path.rpartition("/")[0]
        for name in rejection.names:
            if rejection.kind not in _DUPLICATE_ALIAS:
                self._inventory.names.reject(namespace, name)
            if rejection.kind == "template" or rejection.kind not in ELEMENT_TYPES:
                self._templates.reject(namespace, name)

    def _fail_duplicate(self, kind: str, name: str, file: str, index: int, first: str) -> None:
        problem = f"'{name}' is declared in {first} already, so this {kind} is left out; rename it"
        fault = Fault(("metadata", "name"), problem, _DUPLICATE_ALIAS.get(kind, "NV-N002"))
        self._fail(Place(file, index, fault.path), fault)

    def _fail(self, place: Place, fault: Fault) -> None:
        self._inventory.errors.append(load_error(place, fault.problem, fault.alias))


def _merge_once(chain: list[Source], entry: _Entry) -> _Merged:
    declaration = chain[0].declaration
    above = tuple(source.declaration for source in chain[1:])
    merged = entry.merged.get(declaration.index)
    if merged is None or merged.templates != above:
        value = templates.merge(chain)
        try:
            spec, faults = read_spec(declaration.kind, declaration.metadata.name, value), []
        except InvalidError as error:
            spec, faults = None, error.faults
        merged = _Merged(above, templates.slots_of(chain, value), spec, faults)
        entry.merged[declaration.index] = merged
    return merged
