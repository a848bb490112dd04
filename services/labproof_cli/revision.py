"""Reads a commit as its checkout would be read: through its links, and into its submodules."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from labproof_cli.git import FOLDER, SUBMODULE, SYMLINK, Entry, RefError, Repository
from labproof_cli.submodules import FETCH_SUBMODULES, Submodule
from labproof_network.inventory import FileTree, is_relevant
from labproof_network.inventory.trees import CONFIG_FILE

_MAX_LINK_HOPS = 40


class OutsideError(RefError):
    """A path leads out of the repository, so no commit has what it names."""


class Listing(NamedTuple):
    """`submodules` are those in and around the tree, by their paths from its root."""

    tree: FileTree
    submodules: Mapping[str, Submodule]
    path: str
    """Where it lies, with every link followed."""


class _Found(NamedTuple):
    """`path` has no link in it. `within` is the part of it below its own repository's root."""

    entry: Entry
    path: str = ""
    within: str = ""
    submodules: tuple[tuple[str, str], ...] = ()


class Revision:
    """`name` is for messages. Every path is from the repository's root."""

    def __init__(self, repository: Repository, commit: str, name: str) -> None:
        self.repository, self.commit, self.name = repository, commit, name
        self._folders: dict[str, dict[str, Entry]] = {}

    def read(self, path: str) -> bytes | None:
        """None if the commit has no such file."""
        found = self._find(path)
        if found is None or found.entry.mode == FOLDER:
            return None
        [data] = _contents([found.entry])
        return data

    def inventory(self, path: str) -> Listing | None:
        """A folder, or one file with the netviz.toml beside it. None if the commit has neither."""
        if (found := self._find(path)) is None:
            return None
        root = found.path if found.entry.mode == FOLDER else posixpath.dirname(found.path)
        around = {
            posixpath.relpath(f"/{at}", f"/{root}"): Submodule(commit, True)
            for at, commit in found.submodules
        }
        if found.entry.mode == FOLDER:
            return _Folder(found, around).listing()
        folder, name = posixpath.split(path)
        config = self._find(posixpath.join(folder, CONFIG_FILE))
        files = {name: found.entry} | ({CONFIG_FILE: config.entry} if config else {})
        return Listing(_file_tree(files, {})._replace(only=name), around, found.path)

    def _find(self, path: str) -> _Found | None:
        trail = [_Found(Entry(FOLDER, self.commit, self.repository))]
        parts, hops = path.split("/"), 0
        while parts:
            part = parts.pop(0)
            if part == "..":
                trail.pop()
            elif part not in ("", "."):
                if (found := self._step(trail[-1], part)) is None:
                    return None
                if found.entry.mode != SYMLINK:
                    trail.append(found)
                    continue
                if (hops := hops + 1) > _MAX_LINK_HOPS:
                    raise RefError(f"in {self.name}, the links of {path} form a loop")
                parts[:0] = (target := _target(found.entry)).split("/")
                trail = [] if posixpath.isabs(target) else trail
            if not trail:
                raise OutsideError(
                    f"in {self.name}, {path} leads out of the repository, so what it held then is "
                    "not known; name the folder that it leads to"
                )
        return trail[-1]

    def _step(self, parent: _Found, name: str) -> _Found | None:
        if parent.entry.mode != FOLDER:
            return None
        if parent.path not in self._folders:
            self._folders[parent.path] = parent.entry.repository.entries(parent.entry.id)
        if (entry := self._folders[parent.path].get(name)) is None:
            return None
        path, within = posixpath.join(parent.path, name), posixpath.join(parent.within, name)
        if entry.mode != SUBMODULE:
            return _Found(entry, path, within, parent.submodules)
        if (inner := entry.repository.submodule(within, entry.id)) is None:
            raise RefError(
                f"the submodule {path} of {self.name} cannot be read: this clone lacks its commit "
                f"{entry.id}; {FETCH_SUBMODULES}"
            )
        return _Found(
            Entry(FOLDER, entry.id, inner), path, "", (*parent.submodules, (path, entry.id))
        )


class _Folder:
    def __init__(self, root: _Found, around: Mapping[str, Submodule]) -> None:
        self._path, self._submodules = root.path, dict(around)
        self._entries = dict(self._walk(root.entry, "", root.within))
        self._files = {path: e for path, e in self._entries.items() if e.mode != SYMLINK}
        self._refused: dict[str, str] = {}

    def listing(self) -> Listing:
        for path, entry in self._entries.items():
            if entry.mode == SYMLINK and (is_relevant(path) or _is_loaded_folder(path)):
                self._follow(path)
        return Listing(_file_tree(self._files, self._refused), self._submodules, self._path)

    def _walk(self, folder: Entry, prefix: str, within: str) -> Iterator[tuple[str, Entry]]:
        for name, entry in folder.repository.entries(folder.id, recursive=True).items():
            if entry.mode != SUBMODULE:
                yield prefix + name, entry
                continue
            inner = entry.repository.submodule(posixpath.join(within, name), entry.id)
            self._submodules[prefix + name] = Submodule(entry.id, inner is not None)
            if inner:
                yield from self._walk(Entry(FOLDER, entry.id, inner), f"{prefix}{name}/", "")

    def _follow(self, link: str) -> None:
        target = link
        for _ in range(_MAX_LINK_HOPS):
            if (entry := self._entries.get(target)) is None or entry.mode != SYMLINK:
                break
            target = posixpath.normpath(posixpath.join(target, "..", _target(entry)))
        reached = {
            link + path.removeprefix(target): entry
            for path, entry in self._entries.items()
            if f"{path}/".startswith(f"{target}/") and entry.mode != SYMLINK
        }
        unread = [path for path, found in self._submodules.items() if not found.is_read]
        if any(f"{target}/".startswith(f"{path}/") for path in unread):
            self._refused[link] = f"this link leads into a missing submodule; {FETCH_SUBMODULES}"
        elif reached and (link in reached or not _is_loaded_folder(target)):
            self._files.update(reached)
        elif reached or is_relevant(link):
            self._refused[link] = (
                "this link leads out of the inventory, or to a folder already in it"
            )


def _file_tree(files: Mapping[str, Entry], refused: Mapping[str, str]) -> FileTree:
    ids = {path: entry.id for path, entry in files.items()}
    return FileTree(ids, lambda paths: _contents([files[path] for path in paths]), refused)


def _contents(entries: Sequence[Entry]) -> Iterator[bytes]:
    for repository, run in groupby(entries, lambda entry: entry.repository):
        yield from repository.blobs([entry.id for entry in run])


def _target(link: Entry) -> str:
    [text] = _contents([link])
    return text.decode(errors="backslashreplace")


def _is_loaded_folder(path: str) -> bool:
    return is_relevant(f"{path}/any.yaml")
