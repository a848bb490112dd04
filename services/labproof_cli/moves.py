"""Where a change moved the inventory from, and what it left behind there."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError
from labproof.formats.text import decode, read_bytes
from labproof.formats.yaml import load_document
from labproof_cli.git import Repository
from labproof_cli.revision import Revision
from labproof_network.inventory import FileTree, folder_tree
from labproof_network.inventory.ignore import Ignores
from labproof_network.inventory.trees import is_document

PROJECT_FILE = "labproof.yaml"
_DECLARATION = r"apiVersion[^a-z]+(netviz|labproof)"


def removed(base: Revision, head: str | None) -> set[str]:
    """The files of the base that the head, a commit or else the disk, does not have."""
    repository = base.repository
    paths = repository.entries(base.commit, recursive=True).keys()
    if head:
        return paths - repository.entries(head, recursive=True).keys()
    return {path for path in paths if not _exists(repository, path)}


def configured_folder(base: Revision, inventory: Path) -> Iterator[str]:
    """If a labproof.yaml above the inventory names it, what that file names in the base."""
    root = base.repository.root
    for folder in inventory.absolute().parents:
        if root and folder.is_relative_to(root) and (config := folder / PROJECT_FILE).is_file():
            now = named_inventory(read_bytes(config))
            if now and (folder / now).resolve() == inventory.resolve():
                prefix = folder.relative_to(root)
                if was := named_inventory(base.read((prefix / PROJECT_FILE).as_posix()) or b""):
                    yield (prefix / was).as_posix()


def named_inventory(config: bytes) -> str | None:
    """The `inventory` of a labproof.yaml, whatever else is wrong with the file."""
    with suppress(InputError):
        match load_document(decode(config, PROJECT_FILE), PROJECT_FILE).data:
            case {"inventory": str(path)} if "\0" not in path:
                return path
    return None


def former_folder(base: Revision, files: Collection[str], head: str | None) -> str | None:
    """The folder that has lost most of `files`; failing that, the one that lost declarations.

    It is named from the repository's root, which itself is the empty name.
    """
    if not (gone := set(filter(is_document, removed(base, head)))):
        return None
    votes: Counter[str] = Counter()
    for parts in (path.split("/") for path in sorted(gone)):
        votes.update("/".join(parts[:n]) for n in range(len(parts)) if "/".join(parts[n:]) in files)
    for folder, count in votes.most_common(1):
        if 2 * count >= len(files):
            return folder
    declaring = gone.intersection(base.repository.files_matching(base.commit, _DECLARATION))
    return posixpath.commonpath([*map(posixpath.dirname, declaring)]) if declaring else None


def left_behind(was: Path, base: FileTree, inventory: Path, head: FileTree) -> list[Path]:
    """Declarations on disk that the base's settings would load, and the head's do not.

    An edit to one would go unseen. `was` and `inventory` are where `base` and `head` lie.
    """
    is_moved = was.resolve() != inventory.resolve()
    if not was.exists():
        return []
    there = folder_tree(was) if is_moved else head
    wanted = _documents(there, Ignores(base))
    if is_moved:
        read = {
            _on_disk(inventory, head, path).resolve() for path in _documents(head, Ignores(head))
        }
        unread = [path for path in wanted if _on_disk(was, there, path).resolve() not in read]
    else:
        ignores = Ignores(head)
        unread = [path for path in wanted if path in base.ids and ignores.excludes(path)]
    return [
        _on_disk(was, there, path)
        for path, data in zip(unread, there.read(unread), strict=True)
        if re.search(_DECLARATION, decode(data, path))
    ]


def _documents(tree: FileTree, ignores: Ignores) -> Iterator[str]:
    paths = [tree.only] if tree.only else sorted(filter(is_document, tree.ids))
    return (path for path in paths if not ignores.excludes(path))


def _on_disk(root: Path, tree: FileTree, path: str) -> Path:
    return root if tree.only else root / path


def _exists(repository: Repository, path: str) -> bool:
    return repository.root is not None and (repository.root / path).exists()
