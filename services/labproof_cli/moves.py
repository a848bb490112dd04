"""Where a change moved the inventory from, and what it left behind there."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError
from labproof.formats.text import decode, read_bytes, read_text
from labproof.formats.yaml import load_document
from labproof_cli.git import Repository
from labproof_cli.revision import Revision
from labproof_cli.side import Side
from labproof_network.inventory import FileTree, folder_tree
from labproof_network.inventory.ignore import Ignores
from labproof_network.inventory.trees import blob_id, is_document, is_hidden, is_imported, source_of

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
    if not (gone := {p for p in removed(base, head) if not is_hidden(p)}):
        return None
    votes: Counter[str] = Counter()
    for parts in (path.split("/") for path in sorted(gone)):
        votes.update("/".join(parts[:n]) for n in range(len(parts)) if "/".join(parts[n:]) in files)
    for folder, count in votes.most_common(1):
        if 2 * count >= len(files):
            return folder
    matching = base.repository.files_matching(base.commit, _DECLARATION)
    declaring = [path for path in matching if path in gone and is_document(path)]
    return posixpath.commonpath([*map(posixpath.dirname, declaring)]) if declaring else None


def left_behind(base: Side, inventory: Path, head: FileTree) -> list[Path]:
    """Declarations on disk that the change takes out of the inventory without deleting them.

    An edit to one would go unseen.
    """
    if base.place is None:
        return []
    if base.place == inventory.resolve():
        ignores = Ignores(head)
        loaded = _documents(base.tree, Ignores(base.tree))
        files = [
            _on_disk(inventory, head, p) for p in loaded if p in head.ids and ignores.excludes(p)
        ]
    else:
        read = {_on_disk(inventory, head, p).resolve() for p in _documents(head, Ignores(head))}
        found = dict.fromkeys([*_still_at(base.place, base.tree), *_added(base.place, base)])
        files = [file for file in found if file.resolve() not in read]
    declaring = [file for file in files if re.search(_DECLARATION, read_text(file))]
    return [*declaring, *_no_longer_imported(base.place, base.tree, inventory, head)]


def _no_longer_imported(place: Path, base: FileTree, inventory: Path, head: FileTree) -> list[Path]:
    was, now = (
        {
            ((root.parent if tree.only else root) / source_of(path)).resolve()
            for path in filter(is_imported, tree.ids)
        }
        for root, tree in ((place, base), (inventory, head))
    )
    return sorted(file for file in was - now if file.is_file())


def _still_at(place: Path, base: FileTree) -> list[Path]:
    if not place.exists():
        return []
    there = folder_tree(place)
    return [_on_disk(place, there, path) for path in _documents(there, Ignores(base))]


def _added(place: Path, base: Side) -> Iterator[Path]:
    """The new YAML files of the whole repository, but for exact copies of the inventory's."""
    repository, _ = Repository.around(place)
    if not (base.commit and repository.root):
        return
    known, contents = repository.entries(base.commit, recursive=True), set(base.tree.ids.values())
    for path in repository.files_on_disk():
        file = repository.root / path
        is_new = path not in known and file.suffix.lower() in (".yaml", ".yml") and file.is_file()
        if is_new and blob_id(read_bytes(file)) not in contents:
            yield file


def _documents(tree: FileTree, ignores: Ignores) -> Iterator[str]:
    paths = [tree.only] if tree.only else sorted(filter(is_document, tree.ids))
    return (path for path in paths if path in tree.ids and not ignores.excludes(path))


def _on_disk(root: Path, tree: FileTree, path: str) -> Path:
    return root if tree.only else root / path


def _exists(repository: Repository, path: str) -> bool:
    return repository.root is not None and (repository.root / path).exists()
