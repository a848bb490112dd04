"""YAML read as its author meant it, remembering where each value stands.

Scalars follow YAML 1.2, so `off` and `10:20:30:40:50:59` are text; so is `010`, which is an
outlet's name more often than a number. A duplicate key is an error, not a silent override.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import yaml

from labproof.errors import SourceError

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 100_000
# Long text counts as several values, so that aliases to it cannot multiply it either.
_CHARACTERS_PER_VALUE = 64

KeyPath = Sequence[str | int]

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,99})|0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
_CORE_TAG = "tag:yaml.org,2002:"
_KNOWN_TAGS = {
    None,
    "!",
    *(_CORE_TAG + n for n in ("str", "int", "float", "bool", "null", "map", "seq")),
}


class Position(NamedTuple):
    line: int
    column: int


@dataclass(slots=True)
class _Node:
    value: Any
    position: Position
    text: str | None = None
    key_position: Position | None = None
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    size: int = 1
    height: int = 0
    is_quoted: bool = False


@dataclass(frozen=True)
class Document:
    """One YAML document. `data` holds only dicts with text keys, lists and scalars."""

    source: str
    _root: _Node
    aliased_values: int = 0

    @property
    def data(self) -> Any:
        return self._root.value

    def with_data(self, data: Any) -> "Document":
        """The same places, with other values in them."""
        return replace(self, _root=replace(self._root, value=data))

    def locate(self, path: KeyPath = (), *, key: bool = False) -> Position:
        """Where the value at `path`, or its key, starts; failing that, its nearest ancestor."""
        node = self._nearest(path)
        return (node.key_position if key else None) or node.position

    def spelling(self, path: KeyPath) -> str | None:
        """The scalar at `path` as it was typed: `1.10`, where `data` has 1.1."""
        return self._nearest(path).text

    def error(self, path: KeyPath, problem: str) -> SourceError:
        return SourceError(self.source, problem, *self.locate(path, key=True))

    def _nearest(self, path: KeyPath) -> _Node:
        node = self._root
        for step in path:
            node = node.children.get(step, node)
        return node


def load_documents(
    text: str, source: str, *, lines_before: int = 0, lean: bool = False
) -> Iterator[Document]:
    """Every document in the text, empty ones included. The text may be a later part of a file.

    Positions take ten times the memory of the values. With `lean`, a very large collection keeps
    none for its members.
    """
    events = yaml.parse(text, Loader=_Parser)
    try:
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                builder = _Builder(events, source, lines_before, lean)
                yield Document(source, builder.node(next(events), depth=0), builder.aliased)
    except yaml.YAMLError as error:
        problem, line, column = _explain(error, text)
        raise SourceError(source, problem, line and lines_before + line, column) from None


def load_document(text: str, source: str) -> Document:
    """The one document of a file that may hold only one."""
    documents = [d for d in load_documents(text, source) if d.data is not None]
    if not documents:
        raise SourceError(source, "the file is empty")
    if len(documents) > 1:
        raise documents[1].error((), "a second YAML document starts here; the file may hold one")
    return documents[0]


def skim_to(text: str, path: KeyPath) -> Position | None:
    """Where a value of the first document starts, reading no further and building nothing.

    None if the way there is not plain: a step is missing, merged in, or behind an alias.
    """
    events = yaml.parse(text, Loader=_Parser)
    try:
        event: Any = next(each for each in events if isinstance(each, yaml.NodeEvent))
        for step in path:
            if not isinstance(event, yaml.CollectionStartEvent):
                return None
            members, is_mapping = _skimmed(events), isinstance(event, yaml.MappingStartEvent)
            for index, member in enumerate(members):
                is_key = is_mapping and index % 2 == 0 and getattr(member, "value", None) == step
                if is_key or (not is_mapping and index == step):
                    event = next(members) if is_key else member
                    break
            else:
                return None
    except (StopIteration, yaml.YAMLError):
        return None
    mark = None if isinstance(event, yaml.AliasEvent) else event.start_mark
    return Position(mark.line + 1, mark.column + 1) if mark else None


def _skimmed(events: Iterator[Any]) -> Iterator[Any]:
    """The first event of each member of the collection that has just started."""
    depth = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            if (depth := depth - 1) < 0:
                return
            continue
        if depth == 0:
            yield event
        depth += isinstance(event, yaml.CollectionStartEvent)


def plain_scalar(text: str) -> Any:
    """The value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, events: Iterator[Any], source: str, lines_before: int, lean: bool) -> None:
        self._events, self._is_lean = events, lean
        self._first_line = lines_before + 1
        self._source = source
        self._anchors: dict[str, _Node] = {}
        self.aliased = 0

    def node(self, event: Any, depth: int) -> _Node:
        position = Position(event.start_mark.line + self._first_line, event.start_mark.column + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), position, depth)
        self._check_depth(depth, position)
        if event.tag not in _KNOWN_TAGS:
            problem = f"the tag {event.tag} is not supported; quote the value if it is text"
            raise self._error(problem, position)
        if isinstance(event, yaml.ScalarEvent):
            typed = event.implicit[0] or event.tag not in (None, "!", _CORE_TAG + "str")
            node = _Node(plain_scalar(event.value) if typed else event.value, position, event.value)
            node.is_quoted = not typed
            node.size += len(event.value) // _CHARACTERS_PER_VALUE
        else:
            node = self._collection(event, position, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, position: Position, depth: int) -> _Node:
        members: Iterable[tuple[str | int, _Node]]
        if isinstance(start, yaml.MappingStartEvent):
            node, members = _Node({}, position, height=1), self._entries(depth).items()
        else:
            node, members = _Node([], position, height=1), enumerate(self._members(depth))
        for key, child in members:
            if isinstance(key, str):
                node.value[key] = child.value
            else:
                node.value.append(child.value)
            node.size += child.size
            node.height = max(node.height, child.height + 1)
            node.children[key] = child
            if self._is_lean and node.size > MAX_ALIASED_VALUES:  # So no alias can need them.
                node.children.clear()
        return node

    def _members(self, depth: int) -> Iterator[_Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self.node(event, depth)

    def _entries(self, depth: int) -> dict[str | int, _Node]:
        own: dict[str | int, _Node] = {}
        merged: dict[str | int, _Node] = {}
        members = self._members(depth)
        was_lean = self._is_lean
        for key in members:
            self._is_lean = was_lean and key.text != "<<"  # A merge needs the members.
            child, self._is_lean = next(members), was_lean
            if key.text is None:
                problem = "a key must be text; quote a value that starts with { or ["
                raise self._error(problem, key.position)
            if key.text in own:
                first = own[key.text].key_position or key.position
                problem = f"the key {key.text!r} is repeated; it is first set on line {first.line}"
                raise self._error(problem, key.position)
            if key.text == "<<" and not key.is_quoted:
                merged = self._merge(child) | merged
            else:
                child.key_position = key.position
                own[key.text] = child
        return merged | own

    def _merge(self, node: _Node) -> dict[str | int, _Node]:
        entries: dict[str | int, _Node] = {}
        for part in node.children.values() if isinstance(node.value, list) else [node]:
            if not isinstance(part.value, dict):
                raise self._error("<< merges only mappings", part.position)
            entries = part.children | entries
        return entries

    def _alias(self, name: str, position: Position, depth: int) -> _Node:
        if (node := self._anchors.get(name)) is None:
            problem = f"*{name} names no earlier anchor; quote the value if it is text"
            raise self._error(problem, position)
        self._check_depth(depth + node.height, position)
        self.aliased += node.size
        if self.aliased > MAX_ALIASED_VALUES:
            raise self._error(f"aliases expand to over {MAX_ALIASED_VALUES:,} values", position)
        return _Node(node.value, position, node.text, None, node.children, node.size, node.height)

    def _check_depth(self, depth: int, position: Position) -> None:
        if depth > MAX_DEPTH:
            raise self._error(_TOO_DEEP, position)

    def _error(self, problem: str, position: Position) -> SourceError:
        return SourceError(self._source, problem, *position)


def _explain(error: yaml.YAMLError, text: str) -> tuple[str, int | None, int | None]:
    if marker := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        return "a merge conflict is still marked here; resolve it", line, 1
    if isinstance(error, yaml.reader.ReaderError):
        line = text.encode().count(b"\n", 0, error.position) + 1
        return "this line holds a control character; remove it", line, 1
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"this is not valid YAML: {error}", None, None
    content = "".join(text.split("\n")[mark.line : mark.line + 1])
    if re.match(r" *\t", content):
        problem = "this line is indented with a tab; YAML allows only spaces"
    elif "\xa0" in content + "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line]):
        problem = "this line or the one above has a no-break space; type a plain space there"
    elif "nesting depth" in str(error):
        problem = _TOO_DEEP
    else:
        problem = f"this is not valid YAML: {getattr(error, 'problem', error)}"
    return problem, mark.line + 1, mark.column + 1
