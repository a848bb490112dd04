"""What has been worked out about a file, kept by its content for every side that has it."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import templates
from .documents import (
    Declaration,
    Parsed,
    Rejection,
    parse_file,
    read_spec,
)
from .imported import parse_imported
from .positions import KnownPositions
from .schema.formats import ApiVersion
from .schema.reading import Fault, InvalidError
from .templates import Source
from .trees import MAX_FILE_BYTES, TOO_LARGE, FileTree, is_imported


class Merged(NamedTuple):
    templates: tuple[Declaration, ...]
    slots: list[dict[int, int]]
    version: ApiVersion
    spec: Any
    faults: list[Fault]


class Entry(NamedTuple):
    parsed: Parsed
    # By document index: the outcome with the templates that it was last merged with.
    merged: dict[int, Merged]
    positions: KnownPositions


class ParseCache:
    """Parsed files by content id. The least recently used go first. Threads may share it."""

    def __init__(self, max_files: int = 100_000) -> None:
        self._max_files = max_files
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._lock = threading.Lock()

    def __contains__(self, content_id: str) -> bool:
        return content_id in self._entries

    def entries(self, tree: FileTree, paths: list[str]) -> Iterator[Entry]:
        """Each file is parsed only when its turn comes, so a reader can stop early."""
        ids = [tree.ids[path] for path in paths]
        with self._lock:
            found = {key: entry for key in ids if (entry := self._entries.pop(key, None))}
            self._entries.update(found)
        missing = {key: path for key, path in zip(ids, paths, strict=True) if key not in found}
        contents = iter(tree.read(list(missing.values())) if missing else ())
        for key in ids:
            if key not in found:
                found[key] = Entry(_parse(missing[key], next(contents)), {}, {})
                self._keep(key, found[key])
            yield found[key]

    def _keep(self, key: str, entry: Entry) -> None:
        with self._lock:
            self._entries[key] = entry
            while len(self._entries) > self._max_files:
                self._entries.popitem(last=False)


def _parse(path: str, data: bytes) -> Parsed:
    if len(data) > MAX_FILE_BYTES:
        return (Rejection(None, [Fault((), TOO_LARGE)]),)
    return parse_imported(data) if is_imported(path) else parse_file(data)


def merge_once(chain: list[Source], entry: Entry) -> Merged:
    declaration = chain[0].declaration
    above = tuple(source.declaration for source in chain[1:])
    merged = entry.merged.get(declaration.index)
    if merged is None or merged.templates != above:
        value, version = templates.merge(chain), templates.version_of(chain)
        try:
            spec, faults = (
                read_spec(declaration.kind, declaration.metadata.name, value, version),
                [],
            )
        except InvalidError as error:
            spec, faults = None, error.faults
        merged = Merged(above, templates.slots_of(chain, value), version, spec, faults)
        entry.merged[declaration.index] = merged
    return merged
