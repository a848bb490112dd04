"""The files of an inventory, wherever they are kept, and which of them count."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from labproof.errors import InputError

MAX_FILE_BYTES = 16 * 1024 * 1024
CONFIG_FILE = "netviz.toml"
IGNORE_FILE = ".netvizignore"
IMPORTED_SUFFIX = ".labproof-import"
TOO_LARGE = f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB; split it"
_FIRST_READ = 64 * 1024


class UnreadableError(InputError):
    exit_code = 3


class FileTree(NamedTuple):
    """`ids` gives each POSIX path under the root an id of its content.

    `read` gives the contents of paths, in order. `refused` says why a path that should be there
    is not. `only` is set when the inventory is that one file, whatever its name. `skipped`
    gives the ids of the files that `ids` leaves out, to tell a hidden file from a deleted one.
    """

    ids: Mapping[str, str]
    read: Callable[[Sequence[str]], Iterable[bytes]]
    refused: Mapping[str, str] = MappingProxyType({})
    only: str | None = None
    skipped: Callable[[], Mapping[str, str]] = dict

    def content(self, path: str) -> bytes:
        [data] = self.read([path])
        return data


def blob_id(data: bytes) -> str:
    """The id that git gives this content, so that a folder and a commit share a cache."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def memory_tree(
    files: Mapping[str, str | bytes], refused: Mapping[str, str] = MappingProxyType({})
) -> FileTree:
    contents = {p: data.encode() if isinstance(data, str) else data for p, data in files.items()}
    ids = {path: blob_id(data) for path, data in contents.items()}
    return FileTree(ids, lambda paths: [contents[path] for path in paths], refused)


def is_document(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml")) and not is_hidden(path)


def is_imported(path: str) -> bool:
    return path.endswith(IMPORTED_SUFFIX)


def source_of(path: str) -> str:
    """The file that users know: the path itself, or the file that it was imported from."""
    return path.removesuffix(IMPORTED_SUFFIX)


def is_relevant(path: str) -> bool:
    """Whether the file can affect what the inventory means."""
    folder, _, name = path.rpartition("/")
    is_setting = path == CONFIG_FILE or (name == IGNORE_FILE and not is_hidden(folder))
    return is_setting or is_document(path) or is_imported(path)


def is_hidden(path: str) -> bool:
    return path.startswith((".", "_")) or "/." in path or "/_" in path


def folder_tree(path: Path, is_wanted: Callable[[str], bool] = is_relevant) -> FileTree:
    """A folder, or one YAML file with the netviz.toml beside it."""
    try:
        return _Walk(path, is_wanted).tree() if path.is_dir() else _single_file(path)
    except FileNotFoundError:
        raise InputError(f"the inventory {path} does not exist; name it with -i") from None
    except OSError as error:
        raise UnreadableError(f"the inventory {path} cannot be read: {error.strerror}") from None


def _single_file(path: Path) -> FileTree:
    files = {path.name: _read(str(path))}
    if not path.name.lower().endswith((".yaml", ".yml")):
        raise InputError(f"the inventory {path} is neither a folder nor a .yaml or .yml file")
    if (config := path.with_name(CONFIG_FILE)).is_file():
        files[CONFIG_FILE] = _read(str(config))
    return memory_tree(files)._replace(only=path.name)


def _read(path: str) -> bytes:
    """The content, or enough of it to tell that it is over the limit."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        # This takes half the system calls of `open`, which is most of the cost of a small file.
        data = os.read(descriptor, _FIRST_READ)
        return data if len(data) < _FIRST_READ else data + os.read(descriptor, MAX_FILE_BYTES)
    finally:
        os.close(descriptor)


class _Walk:
    def __init__(self, root: Path, is_wanted: Callable[[str], bool]) -> None:
        self._root, self._is_wanted = root.resolve(), is_wanted
        self._files: dict[str, bytes] = {}
        self._refused: dict[str, str] = {}
        self._visited: set[str] = set()
        self._linked_folders: list[tuple[str, str]] = []

    def tree(self) -> FileTree:
        self._enter(str(self._root), "")
        # Links come last, so that a folder keeps the namespace of its real path.
        while self._linked_folders:
            target, path = self._linked_folders.pop(0)
            if target in self._visited:
                self._refused[path] = "this link leads to a folder that is loaded already"
            else:
                self._enter(target, path + "/")
        return memory_tree(self._files, self._refused)._replace(skipped=self._skipped)

    def _skipped(self) -> dict[str, str]:
        ids = {}
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            for file in (Path(folder, name) for name in names):
                path = file.relative_to(self._root).as_posix()
                with suppress(OSError):
                    if path not in self._files and file.is_file() and not file.is_symlink():
                        ids[path] = blob_id(_read(str(file)))
        return ids

    def _enter(self, folder: str, prefix: str) -> None:
        self._visited.add(folder)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            try:
                self._visit(entry, path)
            except OSError as error:
                self._refused[path] = f"this cannot be read: {error.strerror}"

    def _visit(self, entry: os.DirEntry[str], path: str) -> None:
        is_folder = not is_hidden(entry.name) and entry.is_dir()
        if not (is_folder or self._is_wanted(path)):
            return
        if entry.is_symlink():
            target = Path(os.path.realpath(entry.path, strict=True))
            if not target.is_relative_to(self._root):
                self._refused[path] = "this link leads out of the inventory; copy what it names"
                return
            if is_folder:
                self._linked_folders.append((str(target), path))
                return
        if is_folder:
            self._enter(entry.path, path + "/")
        elif entry.is_file():
            self._files[path] = _read(entry.path)
