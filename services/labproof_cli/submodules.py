"""Submodules in and around an inventory. One that changed must be read on both sides."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from labproof_cli.git import RefError, Repository
from labproof_network.inventory import FileTree, is_relevant
from labproof_network.inventory.ignore import Ignores

FETCH_SUBMODULES = (
    "run `git submodule update --init --recursive` in a clone with its whole history (with "
    "actions/checkout, set `submodules: recursive` and `fetch-depth: 0`)"
)


class Submodule(NamedTuple):
    commit: str
    """The one that the repository around it records."""
    is_read: bool
    is_current: bool = True
    """False for one on disk that has another commit checked out."""


def on_disk(repository: Repository, root: Path) -> Iterator[tuple[str, Submodule]]:
    """The submodules in and around the folder `root`, by their paths from it."""
    if repository.root is None:
        return
    for path, commit in repository.recorded_submodules().items():
        folder = repository.root / path
        if not (folder.is_relative_to(root) or root.is_relative_to(folder)):
            continue
        name = os.path.relpath(folder, root)
        if not (folder / ".git").exists():
            yield name, Submodule(commit, is_read=False)
            continue
        inner = Repository(folder, folder / ".git")
        yield name, Submodule(commit, True, is_current=inner.commit("HEAD") == commit)
        yield from on_disk(inner, root)


def left_out(
    base: Mapping[str, Submodule], head: Mapping[str, Submodule], trees: tuple[FileTree, FileTree]
) -> Iterator[str]:
    """Those that a side cannot read. They may be left out of both only if they are unchanged."""
    skipped: list[str] = []
    for path in sorted(base.keys() | head.keys()):
        sides = [side[path] for side in (base, head) if path in side]
        is_read = all(side.is_read for side in sides)
        if is_read and all(side.is_current for side in sides):
            continue
        if path.startswith(tuple(skipped)) or all(_is_ignored(path, tree) for tree in trees):
            continue
        if len(sides) == 1 or sides[0].commit != sides[1].commit:
            problem = "cannot be read" if not is_read else "has another commit checked out"
            raise RefError(
                f"the submodule at {path!r} of the inventory has changed, and {problem}; "
                f"{FETCH_SUBMODULES}"
            )
        if not is_read:
            skipped.append(f"{path}/")
            yield path


def _is_ignored(path: str, tree: FileTree) -> bool:
    if path.partition("/")[0] in (".", ".."):  # The inventory is inside it.
        return False
    is_loaded = not tree.only and is_relevant(f"{path}/any.yaml")
    return not is_loaded or Ignores(tree).excludes_either(path)
