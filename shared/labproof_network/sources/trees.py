"""Decides what `-i` names, and turns what is not netviz's format into a tree that loads."""

import re
from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from labproof.formats.text import skim
from labproof_network.inventory import FileTree, folder_tree, is_relevant, load
from labproof_network.inventory.ignore import Ignores
from labproof_network.inventory.trees import is_document, is_hidden, is_imported

if TYPE_CHECKING:
    from .drafts import Imported

ReadFile = Callable[[str], bytes | None]
"""The content of a path, given from the inventory's folder. None if there is no such file."""

# By the ending of its name, the module whose `read_file(name, read: ReadFile)` imports a file.
FILE_SOURCES = dict.fromkeys((".clab.yml", ".clab.yaml"), "labproof_network.sources.containerlab")

_OUR_FORMAT = re.compile(rb"apiVersion[^a-z]+(?:netviz|labproof)")
_DEVICE = re.compile(rb'(?m)(?:^kind|"kind"): *"?(?:switch|router|firewall|hub|computer|server)\b')
_NEVER_A_CONFIGURATION = (
    r"(?i)\.(?:md|rst|adoc|html?|css|js|pyc?|ipynb|sh|j2|toml|ini|lock|ya?ml|csv|xlsx?|docx?|pdf|png"
    r"|jpe?g|gif|svg|dot|drawio|sarif|zip|gz|tar|db|bak|orig|swp|pem|key|crt|pub)$|~$"
    r"|(?:^|/)(?:(?:readme|licen[cs]e|notice|copying|changelog|requirements)(?:\.txt)?"
    r"|makefile|dockerfile|jenkinsfile|codeowners|vtysh\.conf)$|(?:^|/)CVS/"
)


class Source(NamedTuple):
    """`files` are those that load as they are, and `imported` is what was made of the others."""

    files: FileTree
    imported: "Imported | None" = None

    def tree(self, base: "Source | None" = None) -> FileTree:
        """With `base`, a secret that differs from the one there is marked as changed."""
        if self.imported is None:
            return self.files
        from .packing import packed

        return packed(self.files, self.imported, base.imported if base else None)


def read_tree(path: Path) -> FileTree:
    """What `-i` names, ready for `load`."""
    return source_on_disk(path).tree()


def source_on_disk(path: Path) -> Source:
    tree = folder_tree(path)
    if tree.only:
        return source_in(tree, lambda name: read_beside(path, name))
    if _plainly_declares_a_device(tree):
        return Source(tree)
    source = source_in(folder_with_configurations(path), lambda name: None)
    return source if source.imported else Source(tree)


def folder_with_configurations(path: Path, passed_over: set[str] | None = None) -> FileTree:
    """`passed_over` gains the files whose names say that they are no configurations."""

    def is_wanted(name: str) -> bool:
        is_candidate = _may_be_a_configuration(name)
        if passed_over is not None and not (is_candidate or is_hidden(name)):
            passed_over.add(name)
        return is_candidate or is_relevant(name)

    return folder_tree(path, is_wanted)


def source_in(tree: FileTree, read: ReadFile) -> Source:
    """`tree` has every file of a folder. If it is one file, `read` gives those around it.

    A folder whose YAML declares any element is never anything but that. Test suites are none.
    """
    if tree.only:
        for ending, module in FILE_SOURCES.items():
            if tree.only.lower().endswith(ending):
                imported = import_module(module).read_file(tree.only, read)
                return Source(_keeping(tree, set()), imported)
        return Source(tree)
    if not any(map(_may_be_a_configuration, tree.ids)) or _plainly_declares_a_device(tree):
        return Source(tree)
    if (imported := import_configurations(tree)) is None:
        return Source(tree)
    documents = _documents(tree)
    contents = zip(documents, tree.read(documents), strict=True)
    ours = _keeping(tree, {path for path, data in contents if _is_our_format(data)})
    return Source(tree) if load(ours).elements else Source(ours, imported)


def import_configurations(tree: FileTree) -> "Imported | None":
    """None if no file of the folder is recognised as a device's configuration."""
    from .configs.snapshot import read_snapshot

    ignores = Ignores(tree)
    paths = sorted(p for p in tree.ids if _may_be_a_configuration(p) and not ignores.excludes(p))
    return read_snapshot(dict(zip(paths, tree.read(paths), strict=True)))


def _may_be_a_configuration(path: str) -> bool:
    return not (is_hidden(path) or is_imported(path) or re.search(_NEVER_A_CONFIGURATION, path))


def _documents(tree: FileTree) -> list[str]:
    ignores = Ignores(tree)
    return [path for path in tree.ids if is_document(path) and not ignores.excludes(path)]


def _plainly_declares_a_device(tree: FileTree) -> bool:
    """Reads a few files and then more, since one of the first nearly always settles it."""
    ignores, batches = Ignores(tree), defaultdict(list)
    for number, path in enumerate(tree.ids):
        batches[(number // 16).bit_length()].append(path)
    for batch in batches.values():
        paths = [path for path in batch if is_document(path) and not ignores.excludes(path)]
        if any(_OUR_FORMAT.search(data) and _DEVICE.search(data) for data in [*tree.read(paths)]):
            return True
    return False


def _is_our_format(data: bytes) -> bool:
    return bool(_OUR_FORMAT.search(skim(data).encode()))


def _keeping(tree: FileTree, documents: set[str]) -> FileTree:
    """Other YAML beside configurations, such as a playbook, may hold secrets and is left out."""
    settings = (p for p in tree.ids if is_relevant(p) and not (is_document(p) or is_imported(p)))
    kept = {*documents, *settings}
    return tree._replace(ids={path: id for path, id in tree.ids.items() if path in kept})


def read_beside(file: Path, name: str) -> bytes | None:
    """A link out of the folder is not followed, or a change could have any file quoted."""
    try:
        path = (file.parent / name).resolve()
        is_inside = name == file.name or path.is_relative_to(file.parent.resolve())
        return path.read_bytes() if is_inside and path.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None
