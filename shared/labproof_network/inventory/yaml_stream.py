"""The documents of a YAML file, read quickly.

yaml-rs is over ten times faster than `labproof.formats.yaml`, but gives no positions, and reads
some rare forms differently. It gets only the documents that have none of those forms; the rest,
and every error, go to the careful reader. A property test holds the two to the same answers.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from labproof.errors import SourceError

# Its allocator reads this as it loads. By default it reserves 1 GB, which `ulimit -v` counts.
_ARENA = "MIMALLOC_ARENA_RESERVE"
_is_arena_ours = _ARENA not in os.environ
os.environ.setdefault(_ARENA, "64MiB")
import yaml_rs  # noqa: E402

if _is_arena_ours:
    del os.environ[_ARENA]

if TYPE_CHECKING:
    from labproof.formats.yaml import Document

MAX_ALIASED_IN_FILE = 1_000_000

_QUICK_DEPTH = 32
_WORTH_SKIMMING = 20_000
_MOST_QUICK_BYTES = 800_000_000
_MOST_LOCATED_BYTES = 250_000_000
_DOCUMENT_START = re.compile(r"\n(?=---(?:[ \t\n]|\Z))")
_RARE_SYNTAX = re.compile(
    # Characters that YAML forbids, or takes as tabs or line breaks.
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff&*!?<%\\]"
    # Anchors, aliases, tags, complex keys, merges, directives and escapes.
    r"(?:(?<![&*!?<%])|(?<![^\s,\[{:].)|(?<=\?))"
)
# A word that starts like a number, unless it is a plain whole number, a lone dash or an address.
_RARE_NUMBER = re.compile(
    r"[-+._0-9](?<![^\s,\[{].)"
    r"(?<![1-9](?=[0-9]{0,18}(?![\w.+-])))(?<!0(?![\w.+-]))(?<!-(?![\w.]))"
    r"[\w+-]*\.?[\w+-]*(?![^\s,\]}])"
)
# A colon that starts a word, or touches a bracket or comma.
_FLOW_COLON = re.compile(r":(?:(?<=[\s,\[{]:)|[,\[\]{}])")
# Indentation deep enough to exhaust the stack, or the end of a document.
_RARE_LINE = re.compile(r"\n(?:[- ]{120}|\.\.\.)")
# A `|` or `>` that stands in brackets, opens an empty block, or has more than a `-` after it.
_RARE_BLOCK = re.compile(r"[|>](?:(?<=[,\[{].)|(?<=[,\[{] .)|(?<!\S.)(?!-?\n +\S))")
_PLAIN_NUMBER = re.compile(r"-?[1-9][0-9]{0,17}(?:\.[0-9]+)?|-?0\.[0-9]+")
_NUMBER_LIKE = re.compile(r"[-+_]*(?:0_*[xob].*|[_.0-9]+(?:e[-+_0-9]+)?|\.[_infa]+)", re.IGNORECASE)


def read_values(text: str) -> Iterator[Any]:
    """The value of each document, None for an empty one, up to the first SourceError."""
    aliased = 0
    for lines_before, piece in split(text):
        if (value := _read_quickly(piece)) is not None:
            yield value
            continue
        for document in read_carefully(piece, lines_before, lean=True):
            if (aliased := aliased + document.aliased_values) > MAX_ALIASED_IN_FILE:
                raise document.error((), f"aliases expand to over {MAX_ALIASED_IN_FILE:,} values")
            yield document.data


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


def read_carefully(piece: str, lines_before: int, lean: bool = False) -> Iterator["Document"]:
    from labproof.formats.yaml import load_documents

    return load_documents(piece, "", lines_before=lines_before, lean=lean)


class LocatedFile:
    """Finds positions in one document without the cost of reading its neighbours."""

    def __init__(self, text: str) -> None:
        (_, self._first), *self._later = split(text)
        self._is_first_question = True

    @cached_property
    def _leading(self) -> int:
        """The first piece may hold no document, or all; each later one holds exactly one."""
        if _weight(self._first) > _MOST_LOCATED_BYTES:
            from labproof.formats.yaml import skim_to

            return int(skim_to(self._first, ()) is not None)
        return len(_documents_of(self._first, 0))

    def locate(self, index: int, path: Sequence[str | int]) -> tuple[int, int] | None:
        """None in a document that is too large to read with its positions."""
        # One finding in a firewall of thousands of rules is not worth building all of them.
        may_skim, self._is_first_question = self._is_first_question and index == 0, False
        if may_skim and len(self._first) > _WORTH_SKIMMING:
            from labproof.formats.yaml import skim_to

            if position := skim_to(self._first, tuple(path)):
                return position
        if index < self._leading or not self._later:
            lines_before, piece = 0, self._first
        else:
            (lines_before, piece), index = self._later[index - self._leading], 0
        documents = _documents_of(piece, lines_before)
        return documents[index].locate(path) if documents else None


@lru_cache(maxsize=1)
def _documents_of(piece: str, lines_before: int) -> list["Document"]:
    """Findings are located in file order, so only the latest piece is worth its memory."""
    documents: list[Document] = []
    if _weight(piece) <= _MOST_LOCATED_BYTES:
        with suppress(SourceError):  # It has been reported, and no finding lies beyond it.
            documents.extend(read_carefully(piece, lines_before))
    return documents


def _weight(piece: str) -> int:
    """Roughly the bytes that yaml-rs needs for it. With positions it is three times as many."""
    return 100 * sum(map(piece.count, ",\n")) + 250 * sum(map(piece.count, (":", "- ", "[", "{")))


def _read_quickly(piece: str) -> dict[str, Any] | None:
    # Where yaml-rs runs out of memory it aborts the process.
    is_heavy = len(piece) > _WORTH_SKIMMING and _weight(piece) > _MOST_QUICK_BYTES
    if is_heavy or _has_rare_form(piece):
        return None
    try:
        value = yaml_rs.loads(piece, parse_datetime=False)
        return value if type(value) is dict and _is_shallow(value, _QUICK_DEPTH) else None
    except (ValueError, TypeError):
        return None


def _has_rare_form(piece: str) -> bool:
    if ("|" in piece or ">" in piece) and (_RARE_BLOCK.search(piece) or not piece.endswith("\n")):
        return True
    if _RARE_SYNTAX.search(piece) or _FLOW_COLON.search(piece) or _RARE_LINE.search("\n" + piece):
        return True
    words = _RARE_NUMBER.findall(piece)
    return any(_NUMBER_LIKE.fullmatch(w) and not _PLAIN_NUMBER.fullmatch(w) for w in words)


def _is_shallow(value: dict[Any, Any] | list[Any], depth: int) -> bool:
    """Raises TypeError if a key is not text."""
    entries: Iterable[Any] = value
    if type(value) is dict:
        "".join(value)
        entries = value.values()
    for entry in entries:
        kind = type(entry)
        if (kind is dict or kind is list) and not (depth and _is_shallow(entry, depth - 1)):
            return False
    return True
