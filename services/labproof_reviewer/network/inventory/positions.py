"""Lines and columns. Only findings need them, so a document is read again when one asks."""

from collections.abc import Iterable
from typing import NamedTuple

from labproof.errors import SourceError
from labproof.formats.text import decode

from .places import Place
from .trees import FileTree
from .yaml_stream import LocatedFile


class Position(NamedTuple):
    line: int
    column: int | None


class Positions:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._files: dict[str, LocatedFile] = {}

    def read(self, paths: Iterable[str]) -> None:
        if missing := sorted(set(paths) - self._files.keys()):
            for path, data in zip(missing, self._tree.read(missing), strict=True):
                self._files[path] = LocatedFile(decode(data, path))

    def find(self, place: Place) -> Position | None:
        if place.document is None:
            return Position(place.line, place.column) if place.line else None
        if place.file not in self._files:
            self.read([place.file])
        try:
            return Position(*self._files[place.file].document(place.document).locate(place.path))
        except SourceError:
            return None  # The quick reader let something pass that the careful one does not.
