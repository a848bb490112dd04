"""What an importer made of one file, such as a device's configuration.

In a tree it stands in that file's place, under its path plus `IMPORTED_SUFFIX`. So the services
get documents and line numbers, and never the file itself with its secrets.
"""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from .documents import Declaration, Parsed, Rejection, parse_document
from .places import stated_at
from .schema.reading import Fault, KeyPath


class ImportedDocument(msgspec.Struct):
    document: dict[str, Any]
    lines: list[tuple[KeyPath, tuple[str, int]]]


class ImportedFile(msgspec.Struct):
    version: Literal[1]
    documents: list[ImportedDocument]
    problems: list[tuple[int | None, str]]


def parse_imported(data: bytes) -> Parsed:
    try:
        file = msgspec.json.decode(data, type=ImportedFile)
    except (msgspec.DecodeError, RecursionError) as error:
        return (_rejection(f"this was imported by another version of labproof: {error}"),)
    parsed = (found for index, each in enumerate(file.documents) for found in _parse(index, each))
    return (*parsed, *(_rejection(problem, line) for line, problem in file.problems))


def _parse(index: int, imported: ImportedDocument) -> Iterator[Declaration | Rejection]:
    lines, found = dict(imported.lines), parse_document(index, imported.document)
    if () not in lines or (isinstance(found, Declaration) and found.raw is not None):
        yield _rejection("an imported document needs its lines, and has no template or range")
    elif isinstance(found, Rejection):
        for fault in found.faults:
            line = stated_at(lines, fault.path).line
            yield found._replace(document=None, faults=[fault], line=line)
    elif found:
        found.lines = lines
        yield found


def _rejection(problem: str, line: int | None = None) -> Rejection:
    return Rejection(None, [Fault((), problem)], line=line)
