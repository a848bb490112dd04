"""From a tree of files to an inventory. A bad file or document costs only itself."""

from contextlib import suppress
from typing import Any

from labproof.errors import InputError

from . import ranges, templates
from .cache import Entry, ParseCache, merge_once
from .collector import collector_paused
from .documents import ELEMENT_TYPES, Declaration, Rejection, words_in
from .elements import Element, Node, Sidecar
from .errors import LoadError
from .ignore import Ignores
from .model import Inventory
from .names import Names, qualify
from .places import Layer, Place, Written, trace
from .schema.formats import ApiVersion
from .schema.plant import PanelSpec
from .schema.reading import Fault, InvalidError
from .templates import Source
from .trees import FileTree, is_document, is_imported, source_of

MAX_PORTS = 1_000_000

_NO_LAYERS: tuple[Layer, ...] = ()
_DUPLICATE_ALIAS = {
    "template": "NV-M002",
    "layout": "NV-Y002",
    "testsuite": "NV-K001",
    **dict.fromkeys(("note", "area", "legend"), "NV-G002"),
}


def load(tree: FileTree, cache: ParseCache | None = None) -> Inventory:
    """Whatever is wrong with the files ends up in the inventory's `errors`."""
    with collector_paused(), suppress(MemoryError):
        return _Loader(tree).load(cache or ParseCache())
    # Not a finding, since the files may be sound. By here, what was built has been freed.
    raise InputError(
        "the memory ran out while the inventory was read; allow more, or make the inventory "
        f"smaller, which it must be if it passes the limit of {MAX_PORTS:,} ports"
    )


class _TooManyPortsError(Exception):
    """Ranges and templates multiply, so small files could otherwise fill the memory."""


def _own_ports(declaration: Declaration) -> int:
    """Counting is quick, where building a million ports only to refuse them is not."""
    if declaration.raw is not None:
        return ranges.count_interfaces(declaration.raw)
    if isinstance(spec := declaration.spec, PanelSpec):
        return 2 * spec.ports.size
    return len(getattr(spec, "interfaces", ())) + (declaration.kind == "adapter")


def _namespace_of(path: str) -> str:
    """The file's folder. An imported device keeps its plain name wherever its file lies."""
    return "" if is_imported(path) else path.rpartition("/")[0]


class _Loader:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._inventory = Inventory(tree)
        self._templates: Names[Source] = Names()
        self._sidecars: dict[tuple[str, str], Element] = {}
        self._ports = 0

    def load(self, cache: ParseCache) -> Inventory:
        self._discover()
        try:
            self._read(cache)
        except _TooManyPortsError as error:
            problem = f"this passes the limit of {MAX_PORTS:,} ports, so the rest is not read"
            self._fail(error.args[0], Fault((), problem))
        return self._inventory

    def _read(self, cache: ParseCache) -> None:
        files, unexpanded, plain_ports = self._parse(cache)
        for path, entry in files:
            for found in entry.parsed:
                if isinstance(found, Rejection):
                    self._reject(path, found)
                elif found.kind == "template":
                    self._add_template(Source(path, _namespace_of(path), found))
        for template in self._templates.qualified.values():
            self._ancestry(template)
        self._count_with_templates(unexpanded, plain_ports)
        for path, entry in files:
            self._add_elements(path, entry)

    def _parse(self, cache: ParseCache) -> tuple[list[tuple[str, Entry]], list[Source], int]:
        """The files, their documents that have templates or ranges, and the ports of the rest."""
        paths = self._inventory.files
        files, unexpanded, total, plain = [], [], 0, 0
        for path, entry in zip(paths, cache.entries(self._tree, paths), strict=True):
            files.append((path, entry))
            self._inventory.positions.known[path] = entry.positions
            for found in entry.parsed:
                if isinstance(found, Rejection):
                    continue
                total += (ports := _own_ports(found))
                if total > MAX_PORTS:
                    raise _TooManyPortsError(Place(source_of(path), found.index))
                if found.raw is None:
                    plain += ports
                else:
                    unexpanded.append(Source(path, _namespace_of(path), found))
        return files, unexpanded, plain

    def _discover(self) -> None:
        tree, inventory = self._tree, self._inventory
        ignores = Ignores(tree)
        inventory.files += sorted(filter(is_imported, tree.ids))
        documents = [tree.only] if tree.only else sorted(filter(is_document, tree.ids))
        for path in filter(tree.ids.__contains__, documents):
            (inventory.ignored if ignores.excludes(path) else inventory.files).append(path)
        for error in ignores.errors:
            self._fail(Place(error.source, line=error.line), Fault((), error.problem))
        for path, problem in tree.refused.items():
            if not ignores.excludes_either(path):
                alias = "NV-L003" if "link" in problem else None
                self._fail(Place(path), Fault((), problem, alias))

    def _add_template(self, source: Source) -> None:
        short = source.declaration.metadata.name
        try:
            self._spend_ports(len(source.written.entries), source)
        except InvalidError as error:
            self._fail_all(source, error)
            self._templates.reject(source.namespace, short)
            return
        if first := self._templates.claim(source.name, short, source):
            self._fail_duplicate("template", source, first)

    def _count_with_templates(self, sources: list[Source], total: int) -> None:
        """Interfaces merge by name. Names are compared only if the plain sum is too large."""
        layers = [self._layers_of(source) for source in sources]
        if total + sum(len(layer.entries) for own in layers for layer in own) <= MAX_PORTS:
            return
        for source, own in zip(sources, layers, strict=True):
            lists = [layer.spec["interfaces"] for layer in own if layer.entries]
            names = {ranges.name_of(interface) for listed in lists for interface in listed}
            total += max([len(names), *map(len, lists)])
            if total > MAX_PORTS:
                raise _TooManyPortsError(source.place())

    def _layers_of(self, source: Source) -> list[Written]:
        try:
            chain = templates.ancestry(source, self._templates)
        except InvalidError:
            return []
        counted = chain[:1] if source.declaration.kind == "template" else chain
        return [link.written for link in counted]

    def _spend_ports(self, count: int, spender: Source | Element) -> None:
        self._ports += count
        if self._ports > MAX_PORTS:
            raise _TooManyPortsError(spender.place())

    def _add_elements(self, path: str, entry: Entry) -> None:
        namespace = _namespace_of(path)
        for found in entry.parsed:
            if isinstance(found, Rejection) or found.kind == "template":
                continue
            spec, version, layers = found.spec, found.api_version, _NO_LAYERS
            if spec is None:
                spec, version, layers = self._merge(Source(path, namespace, found), entry)
            if spec is not None:
                name = qualify(namespace, found.metadata.name)
                origin = (name, namespace, found.kind, source_of(path), found.index, layers)
                self._add(
                    ELEMENT_TYPES[found.kind](*origin, found.metadata, spec, version, found.lines)
                )

    def _add(self, element: Element) -> None:
        if isinstance(element, Node):
            self._spend_ports(len(element.ports), element)
        if not isinstance(element, Sidecar):
            first = self._inventory.names.claim(element.name, element.metadata.name, element)
        elif (first := self._sidecars.get((element.kind, element.name))) is None:
            self._sidecars[element.kind, element.name] = element
            self._inventory.sidecars.append(element)
        if first is not None:
            self._fail_duplicate(element.kind, element, first)
            self._inventory.rejected_words |= words_in(element.spec)

    def _ancestry(self, source: Source) -> list[Source] | None:
        try:
            return templates.ancestry(source, self._templates)
        except InvalidError as error:
            self._fail_all(source, error)
            return None

    def _merge(self, source: Source, entry: Entry) -> tuple[Any, ApiVersion, tuple[Layer, ...]]:
        """The spec with its templates, or None after reporting why not."""
        spec, version, layers = None, source.declaration.api_version, _NO_LAYERS
        if chain := self._ancestry(source):
            merged = merge_once(chain, entry)
            if merged.faults:
                self._spend_ports(sum(map(len, merged.slots)), source)
            spec, version = merged.spec, merged.version
            layers = templates.layers_of(chain, merged.slots)
            self._fail_merged(source, layers, merged.faults)
        if spec is None:
            self._inventory.names.reject(source.namespace, source.declaration.metadata.name)
            self._inventory.rejected_words |= words_in(source.declaration.raw)
        return spec, version, layers

    def _fail_all(self, source: Source, error: InvalidError) -> None:
        for fault in error.faults:
            self._fail(source.place(*fault.path), fault)

    def _fail_merged(self, source: Source, layers: tuple[Layer, ...], faults: list[Fault]) -> None:
        # One bad value in a range is one mistake, however many interfaces it gave.
        placed = {(trace(layers, fault.path), fault.problem): fault for fault in faults}
        for (place, problem), fault in placed.items():
            if place._replace(path=()) != source.place():
                problem += f" (inherited by '{source.name}')"
            self._fail(place, fault._replace(problem=problem))

    def _reject(self, path: str, rejection: Rejection) -> None:
        for fault in rejection.faults:
            place = Place(
                source_of(path), rejection.document, fault.path, rejection.line, rejection.column
            )
            self._fail(place, fault)
        self._inventory.rejected_words |= rejection.words
        namespace = _namespace_of(path)
        for name in rejection.names:
            if rejection.kind not in _DUPLICATE_ALIAS:
                self._inventory.names.reject(namespace, name)
            if rejection.kind == "template" or rejection.kind not in ELEMENT_TYPES:
                self._templates.reject(namespace, name)

    def _fail_duplicate(self, kind: str, second: Source | Element, first: Source | Element) -> None:
        problem = f"'{first.name}' is declared in {first.file} already; rename this {kind}"
        fault = Fault(("metadata", "name"), problem, _DUPLICATE_ALIAS.get(kind, "NV-N002"))
        self._fail(second.place(*fault.path), fault)

    def _fail(self, place: Place, fault: Fault) -> None:
        self._inventory.errors.append(LoadError(place, fault.problem, fault.alias))
