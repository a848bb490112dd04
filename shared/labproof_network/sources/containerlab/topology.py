"""The topology file: its nodes with what they inherit, and the files beside it."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from labproof.errors import SourceError
from labproof.formats.text import decode
from labproof.formats.yaml import load_document
from labproof_network.inventory.schema.reading import KeyPath
from labproof_network.inventory.trees import MAX_FILE_BYTES, TOO_LARGE

from ..drafts import LineIn, as_name
from ..trees import ReadFile

_TEMPLATE = re.compile(r"^[ \t-]*\{\{", re.MULTILINE)
_SHAPES: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


class Setting(NamedTuple):
    value: Any
    path: KeyPath


@dataclass(eq=False)
class Node:
    """`layers` are the defaults, the kind, the group and the node itself. A later one wins."""

    written: str
    kind: str
    layers: list[Setting]

    @property
    def name(self) -> str:
        return as_name(self.written)

    def stated(self, key: str) -> list[Setting]:
        found = (Setting(layer.value.get(key), (*layer.path, key)) for layer in self.layers)
        return [setting for setting in found if setting.value not in (None, "", [], {})]

    def setting(self, key: str) -> Setting | None:
        return next(reversed(self.stated(key)), None)


class Topology:
    def __init__(self, file: str, read: ReadFile) -> None:
        self.file, self._read = file, read
        if (data := self.read(file)) is None:
            raise SourceError(file, "this file cannot be read, or is a link out of its folder")
        text = decode(data, file)
        try:
            self.document = load_document(text, file)
        except SourceError:
            if not (template := _TEMPLATE.search(text)):
                raise
            line = text.count("\n", 0, template.start()) + 1
            problem = "templates are not run; give the topology that this one renders to"
            raise SourceError(file, problem, line) from None
        root = Setting(self.document.data, ())
        if not isinstance(root.value, dict) or "topology" not in root.value:
            raise self.error(root, "a containerlab file has a `topology`, and this has none")
        self.root = self.child(root, "topology", dict)
        for key in self.root.value.keys() - {"defaults", "kinds", "groups", "nodes", "links"}:
            raise self.document.error(("topology", key), f"a topology has no key {key!r}")

    def line(self, setting: Setting) -> LineIn:
        return LineIn(self.file, self.document.locate(setting.path, key=True).line)

    def error(self, setting: Setting, problem: str) -> SourceError:
        return self.document.error(setting.path, problem)

    def child(self, parent: Setting, key: str, shape: type) -> Setting:
        """An absent one is empty."""
        value = parent.value.get(key)
        return self.shaped(Setting(shape() if value is None else value, (*parent.path, key)), shape)

    def shaped(self, setting: Setting, shape: type) -> Setting:
        if shape is str and isinstance(setting.value, int | float):
            return setting._replace(value=self.document.spelling(setting.path))
        if not isinstance(setting.value, shape):
            raise self.error(setting, f"this must be {_SHAPES[shape]}")
        return setting

    def members(self, setting: Setting, shape: type) -> list[Setting]:
        values = enumerate(self.shaped(setting, list).value)
        return [self.shaped(Setting(value, (*setting.path, n)), shape) for n, value in values]

    def listed(self, node: Node, key: str) -> list[Setting]:
        """A list that adds up over the node's layers, as `exec` and `binds` do."""
        return [member for each in node.stated(key) for member in self.members(each, str)]

    def nodes(self) -> dict[str, Node]:
        declared = self.child(self.root, "nodes", dict)
        if not declared.value:
            raise self.error(declared, "the topology has no nodes")
        nodes = {
            name: self._node(name, self.child(declared, name, dict)) for name in declared.value
        }
        taken: dict[str, Node] = {}
        for node in nodes.values():
            if (other := taken.setdefault(node.name, node)) is not node:
                problem = f"this and {other.written} would both be called {node.name}; rename one"
                raise self.error(node.layers[-1], problem)
        return nodes

    def path_of(self, node: Node, written: str) -> str | None:
        """From the topology's folder. None for a path that leaves it, or that a variable sets."""
        path = posixpath.normpath(written.replace("__clabNodeName__", node.written))
        is_elsewhere = re.match(r"/|~|\.\.(?:/|$)", path) or re.search(r"\$|__clab|:/|\\", path)
        return None if is_elsewhere else path

    def read(self, path: str) -> bytes | None:
        if (data := self._read(path)) and len(data) > MAX_FILE_BYTES:
            raise SourceError(path, TOO_LARGE)
        return data

    def _node(self, name: str, own: Setting) -> Node:
        defaults = self.child(self.root, "defaults", dict)
        kinds, groups = (self.child(self.root, key, dict) for key in ("kinds", "groups"))

        def first(key: str, *layers: Setting) -> str:
            return next(filter(None, (self.child(each, key, str).value for each in layers)), "")

        named = (self.child(groups, first("group", each), dict) for each in (own, defaults))
        if not (kind := first("kind", own, *named, defaults)):
            raise self.error(own, f"{name} has no kind; give one here, or in its group or defaults")
        if as_name(kind) != kind:
            raise self.error(own, f"{name} has the kind {kind!r}; write a plain one, such as linux")
        of_kind = self.child(kinds, kind, dict)
        group = self.child(groups, first("group", own, of_kind, defaults), dict)
        return Node(name, kind.lower(), [defaults, of_kind, group, own])
