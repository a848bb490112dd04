"""A place in a YAML file, and the sections that a Landscape may have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labproof.errors import SourceError
from labproof.formats.limits import MAX_BLOB_BYTES
from labproof.formats.models import M, parse_model
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import read_text
from labproof.formats.yaml import Document, load_document

FORMAT_VERSION = 1

_PODS = ("apod", "pod")
_SERVICE_GROUPS = ("power", "serial")
_UNQUOTED_REFERENCE = re.compile(
    r"(?P<key>\s*[\w-]+:\s+)(?P<value>\w[\w .@/-]*:\s+[\w./-]+)(?P<rest>\s*(?:\s#.*)?)"
)


@dataclass(frozen=True)
class Entry:
    """A value that knows where it was written."""

    document: Document
    path: tuple[str | int, ...]
    data: Any

    def __getitem__(self, key: str | int) -> "Entry":
        value = self.data.get(key) if isinstance(self.data, dict) else self.data[key]
        return Entry(self.document, (*self.path, key), value)

    @property
    def line(self) -> int:
        return self.document.locate(self.path, key=True).line

    @property
    def folder(self) -> Path:
        return Path(self.document.source).absolute().parent

    def parse(self, model: type[M]) -> M:
        self.mapping()
        return parse_model(model, self.document, self.path)

    def error(self, problem: str) -> SourceError:
        return self.document.error(self.path, problem)

    def mapping(self) -> dict[str, "Entry"]:
        if not isinstance(self.data, dict | None):
            raise self.error(f"{self._title} must be a mapping of keys to values")
        return {key: self[key] for key in self.data or ()}

    def members(self) -> list["Entry"]:
        if not isinstance(self.data, list | None):
            raise self.error(f"{self._title} must be a list; start each item with '- '")
        return [self[index] for index in range(len(self.data or ()))]

    @property
    def _title(self) -> str:
        return ".".join(map(str, self.path)) or "the file"


def root_of(document: Document) -> Entry:
    root = Entry(document, (), document.data)
    version = root.mapping().get("formatVersion")
    if version and version.data != FORMAT_VERSION:
        raise version.error(
            f"this is format {version.data}, and this labproof reads {FORMAT_VERSION}; upgrade it"
        )
    return root


def read_landscape(path: Path) -> Entry:
    root = root_of(_load_with_unquoted_references(read_text(path, MAX_BLOB_BYTES), str(path)))
    sections = (*_PODS, "infrastructure")
    for key, entry in root.mapping().items():
        hint = key not in sections and did_you_mean(key, set(sections) - set(root.data))
        if hint and isinstance(entry.data, dict) and {"devices", "services"} & set(entry.data):
            raise entry.error(f"unknown section {key!r}{hint}")
    if not any(section in root.data for section in sections):
        raise root.error("this is not a Landscape: it has no apod, pod or infrastructure section")
    return root


def device_entries(root: Entry) -> Iterator[Entry]:
    for pod in _PODS:
        for name, group in root[pod].mapping().items():
            # A pod may also hold settings of other tools, which are no lists.
            if isinstance(group.data, list) or name == "devices" or _is_device(group):
                yield from (e for e in group.members() if not _is_service(e))
    yield from _infrastructure(root, "devices")


def service_entries(root: Entry) -> Iterator[Entry]:
    for pod in _PODS:
        for name, group in root[pod].mapping().items():
            if name in _SERVICE_GROUPS:
                yield from filter(_is_service, group.members())
    yield from _infrastructure(root, "services")


def _infrastructure(root: Entry, key: str) -> list[Entry]:
    section = root["infrastructure"].mapping()
    return section[key].members() if key in section else []


def _is_device(entry: Entry) -> bool:
    return isinstance(entry.data, dict) and "deviceType" in entry.data


def _is_service(entry: Entry) -> bool:
    return entry.path[1] in _SERVICE_GROUPS and not _is_device(entry)


def _load_with_unquoted_references(text: str, source: str) -> Document:
    """`serial: concentrator: 1` is not YAML, so quote each such line that the parser stops at."""
    lines = text.split("\n")
    while True:
        try:
            return load_document("\n".join(lines), source)
        except SourceError as error:
            at = (error.line or 0) - 1
            if not (0 <= at < len(lines) and _quote_features_from(lines, at)):
                raise


def _quote_features_from(lines: list[str], start: int) -> bool:
    """Quote the references under `features:` from a line on, if that line is one of them."""
    depth, quoted = None, []
    for number, line in enumerate(lines):
        content = line.lstrip(" -")
        if not content.strip() or content.startswith("#"):
            continue
        indent = len(line) - len(content)
        if depth is not None and indent <= depth:
            depth = None
        if re.match(r"[\"']?features[\"']?\s*:", content):
            depth = indent
        elif depth is not None and (match := _UNQUOTED_REFERENCE.fullmatch(line)):
            lines[number] = '{key}"{value}"{rest}'.format(**match.groupdict())
            quoted.append(number)
    return start in quoted
