"""The documents of a YAML file, read quickly.

yaml-rs is over ten times faster than `labproof.formats.yaml`, but gives no positions, and reads
some rare forms differently. It gets only the documents that have none of those forms; the rest,
and every error, go to the careful reader. A property test holds the two to the same answers.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import yaml_rs

if TYPE_CHECKING:
    from labproof.formats.yaml import Document

_QUICK_DEPTH = 32
_DOCUMENT_START = re.compile(r"\n(?=---(?:[ \t\n]|\Z))")
_RARE_SYNTAX = re.compile(
    # Characters that YAML forbids, or takes as tabs or line breaks.
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff&*!?<%\\]"
    # Anchors, aliases, tags, complex keys, merges, directives and escapes.
    r"(?:(?<![&*!?<%])|(?<![^\s,\[{:].)|(?<=\?))"
)
_RARE_NUMBER = re.compile(
    r"[-+.0-9](?<![^\s,\[{].)"
    r"(?<![1-9](?=[0-9]{0,18}(?![\w.+-])))(?<!0(?![\w.+-]))(?<!-(?![\w.+-]))"
    r"[\w+-]*\.?[\w+-]*(?![^\s,\]}])"
)
_FLOW_COLON = re.compile(r":(?:(?<=[\s,\[{]:)|[,\[\]{}])")
_DEEP_BLOCK = re.compile(r"\n[- ]{120}")
_PLAIN_NUMBER = re.compile(r"-?[1-9][0-9]{0,17}(?:\.[0-9]+)?|-?0\.[0-9]+")
_NUMBER_LIKE = re.compile(r"[-+_.0-9a-fxo]+|[-+]?\.(?:inf|nan)", re.IGNORECASE)


def read_values(text: str) -> Iterator[Any]:
    """The value of each document, None for an empty one, up to the first SourceError."""
    for first_line, piece in split(text):
        if (value := _read_quickly(piece)) is not None:
            yield value
        else:
            yield from (document.data for document in read_carefully(piece, first_line))


def split(text: str) -> Iterator[tuple[int, str]]:
    """Pieces of one document each, as far as that is certain, with the lines before each."""
    if "\n..." in text or "\n%" in text or text.startswith(("...", "%")):
        yield 0, text
        return
    line = 0
    *pieces, last = _DOCUMENT_START.split(text)
    for piece in pieces:
        yield line, piece + "\n"
        line += piece.count("\n") + 1
    yield line, last


def read_carefully(piece: str, lines_before: int) -> Iterator["Document"]:
    from labproof.formats.yaml import load_documents

    return load_documents(piece, "", lines_before=lines_before)


class LocatedFile:
    """Gives one document with its positions, without the cost of reading its neighbours."""

    def __init__(self, text: str) -> None:
        (_, first), *self._later = split(text)
        self._first = first
        self._latest: tuple[int, Document] | None = None

    @cached_property
    def _leading(self) -> list["Document"]:
        """The first piece may hold no document, or all; each later one holds exactly one."""
        return list(read_carefully(self._first, 0))

    def document(self, index: int) -> "Document":
        if index < len(self._leading):
            return self._leading[index]
        if self._latest is None or self._latest[0] != index:
            lines_before, piece = self._later[index - len(self._leading)]
            self._latest = index, next(read_carefully(piece, lines_before))
        return self._latest[1]


def _read_quickly(piece: str) -> dict[str, Any] | None:
    if _has_rare_form(piece):
        return None
    try:
        value = yaml_rs.loads(piece, parse_datetime=False)
    except (ValueError, TypeError):
        return None
    return value if type(value) is dict and _is_ordinary(value, _QUICK_DEPTH) else None


def _has_rare_form(piece: str) -> bool:
    if not piece.endswith("\n") and ("|" in piece or ">" in piece):
        return True
    if _RARE_SYNTAX.search(piece) or _FLOW_COLON.search(piece) or _DEEP_BLOCK.search("\n" + piece):
        return True
    words = _RARE_NUMBER.findall(piece)
    return any(_NUMBER_LIKE.fullmatch(w) and not _PLAIN_NUMBER.fullmatch(w) for w in words)


def _is_ordinary(value: dict[Any, Any] | list[Any], depth: int) -> bool:
    """Whether it is shallow, and every key is text."""
    if type(value) is dict:
        for key in value:
            if type(key) is not str:
                return False
    for entry in value.values() if isinstance(value, dict) else value:
        if type(entry) in (dict, list) and not (depth and _is_ordinary(entry, depth - 1)):
            return False
    return True
