"""Lines and columns. Only findings need them, so a document is read again when one asks."""

from collections.abc import Iterable
from typing import NamedTuple

from labproof.formats.text import decode

from .places import Place
from .schema.reading import KeyPath
from .trees import FileTree
from .yaml_stream import LocatedFile


class Position(NamedTuple):
    line: int
    column: int | None


KnownPositions = dict[tuple[int, KeyPath], Position | None]


class Positions:
    """What is found goes into `known`, whose values the parse cache keeps with each file."""

    def __init__(self, tree: FileTree) -> None:
        self.known: dict[str, KnownPositions] = {}
        self._tree = tree
        self._files: dict[str, LocatedFile] = {}

    def read_for(self, places: Iterable[Place]) -> None:
        wanted = {
            place.file
            for place in places
            if place.document is not None
            and (place.document, place.path) not in self.known[place.file]
        }
        if missing := sorted(path for path in wanted if path not in self._files):
            for path, data in zip(missing, self._tree.read(missing), strict=True):
                self._files[path] = LocatedFile(decode(data, path))

    def find(self, place: Place) -> Position | None:
        if place.document is None:
            return Position(place.line, place.column) if place.line else None
        known, key = self.known[place.file], (place.document, place.path)
        if key not in known:
            self.read_for([place])
            known[key] = self._locate(place.file, *key)
        return known[key]

    def _locate(self, file: str, document: int, path: KeyPath) -> Position | None:
        try:
            found = self._files[file].locate(document, path)
        except IndexError:
            return None  # The quick reader let something pass that the careful one does not.
        return found and Position(*found)
