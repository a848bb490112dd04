"""Turns `--from` and `--to` into the two sides of a comparison."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labproof.errors import InputError
from labproof_cli import submodules
from labproof_cli.git import RefError, Repository, is_commit_id
from labproof_cli.revision import Revision
from labproof_cli.side import Side
from labproof_network.sources.trees import source_in, source_on_disk
from labproof_reviewer.network.changeset_output import Origin
from labproof_reviewer.network.reports import path_prefix

if TYPE_CHECKING:
    from labproof.events.review import ReviewRequested
    from labproof.ports import Blobs

__all__ = ["RefError", "Side", "Sides", "is_path", "read_sides"]

SINCE_MERGE_BASE = "..."


class _DeduplicatingBlobs:
    """Blobs that ask after each digest once, since two sides share nearly all of theirs."""

    def __init__(self, blobs: "Blobs") -> None:
        self._blobs, self._asked = blobs, set[str]()

    async def put_blobs(self, contents: Sequence[bytes]) -> list[str]:
        return await self._blobs.put_blobs(contents)

    async def get_blobs(self, digests: Sequence[str]) -> list[bytes]:
        return await self._blobs.get_blobs(digests)

    async def missing_blobs(self, digests: Sequence[str]) -> list[str]:
        unasked = [digest for digest in digests if digest not in self._asked]
        self._asked.update(unasked)
        return await self._blobs.missing_blobs(unasked) if unasked else []


@dataclass(frozen=True)
class Sides:
    base: Side
    head: Side
    behind: int
    """How many commits of the base the head lacks."""
    path_prefix: str
    left_out: tuple[str, ...] = ()
    """Submodules that are the same on both sides, and could not be read."""

    @property
    def warnings(self) -> list[str]:
        return [f"the unchanged submodule {path} was not read" for path in self.left_out]

    @property
    def context(self) -> dict[str, Any]:
        """What a review says of its sides, by the names of its options."""
        return {
            "base_name": self.base.origin.description,
            "base_kind": self.base.origin.kind,
            "head_name": self.head.origin.description,
            "head_kind": self.head.origin.kind,
            "behind": self.behind,
            "path_prefix": self.path_prefix,
        }

    async def request(self, blobs: "Blobs", **options: Any) -> "ReviewRequested":
        """A request to review these sides, having uploaded the files that the services lack."""
        from pydantic import ValidationError

        from labproof.events.review import ReviewOptions, ReviewRequested
        from labproof.formats.models import explain
        from labproof.trees import Tree

        try:
            checked = ReviewOptions.model_validate(self.context | options)
        except ValidationError as error:
            raise InputError(f"the review's options cannot be sent: {explain(error)}") from None
        blobs, known = _DeduplicatingBlobs(blobs), dict[str, bytes]()
        head = await Tree.pack(blobs, self.head.files(known))
        base = None if self.base.is_absent else await Tree.pack(blobs, self.base.files(known))
        return ReviewRequested(base=base, head=head, options=checked)


def read_sides(
    inventory: Path,
    before: str | None,
    after: str | None = None,
    *,
    merge_base: bool = False,
    was: Path | None = None,
) -> Sides:
    """Each side is a path or a git ref; left out, it is the inventory on disk.

    `was` is where a base that is a commit has the inventory, if the caller knows.
    """
    if not inventory.exists():
        raise InputError(f"the inventory {inventory} does not exist; name it with -i")
    reader = _Reader(inventory, was)
    is_ref = before is not None and not is_path(reader.repository, before)
    if before and is_ref:
        before, since, until = before.partition(SINCE_MERGE_BASE)
        if until and after:
            raise InputError(f"the head is given twice, as {until} and as {after}; drop one")
        after, merge_base = until or after, merge_base or bool(since)
    head = reader.side(after)
    root = Path(after) if after and head.origin.kind == "folder" else inventory
    prefix = path_prefix(root.parent if root.is_file() else root)
    repository, behind = reader.repository, 0
    if not (before and is_ref):
        base = reader.side(before)
    elif merge_base:
        fork = repository.merge_base(before, after if after and head.commit else "HEAD")
        base = reader.base(Revision(repository, fork, before + SINCE_MERGE_BASE), head)
    else:
        commit = repository.commit(before)
        if head.origin.kind != "folder":
            behind = repository.behind(commit, head.commit or "HEAD")
        base = reader.base(Revision(repository, commit, before), head)
    return reader.reconciled(Sides(base, head.compared_with(base), behind, prefix))


def is_path(repository: Repository, name: str) -> bool:
    """Refuses a path that could be a ref too, since a change can add a folder of any name."""
    ref = name.partition(SINCE_MERGE_BASE)[0]
    if not name or is_commit_id(ref) or not Path(name).exists():
        return False
    if name.startswith((".", "/")) or repository.root is None:
        return True
    meanings = repository.meanings(ref)
    remote, _, branch = ref.partition("/")
    if not meanings and branch and remote in repository.remotes:
        meanings = [f"refs/remotes/{ref}"]
    if not meanings and not repository.has(ref):
        return True
    spelled = " or ".join([*(m for m in meanings if m != ref), "its commit's full id"])
    raise RefError(
        f"{name!r} is ambiguous: it is both a path and a git ref. Write ./{name} for the path, "
        f"and {spelled} for the ref"
    )


class _Reader:
    def __init__(self, inventory: Path, was: Path | None) -> None:
        self._inventory, self._was = inventory, was

    @cached_property
    def _place(self) -> tuple[Repository, str]:
        return Repository.around(self._was or self._inventory)

    @property
    def repository(self) -> Repository:
        return self._place[0]

    def side(self, name: str | None) -> Side:
        if name is None:
            return _on_disk(Origin("tree", "the inventory"), self._inventory)
        if not name:
            raise InputError("a side to compare is empty; is the variable that holds it set?")
        if is_path(self.repository, name):
            return _on_disk(Origin("folder", name), Path(name))
        return _at(Revision(self.repository, self.repository.commit(name), name), self._place[1])

    def base(self, revision: Revision, head: Side) -> Side:
        """If the change moved the inventory, the base is read from where it was."""
        is_moved = self._was is not None and self._was != self._inventory
        base = _at(revision, self._place[1], say_where=is_moved)
        if not base.is_absent:
            return base
        former = (_at(revision, path, say_where=True) for path in self._former(revision, head))
        return next((side for side in former if not side.is_absent), base)

    def _former(self, revision: Revision, head: Side) -> Iterator[str]:
        """Where else the base may have it, the surest first."""
        from labproof_cli import moves

        root, real = self.repository.root, self._inventory.resolve()
        yield from moves.configured_folder(revision, self._inventory)
        if root and real.is_relative_to(root):
            yield real.relative_to(root).as_posix()
        folder = moves.former_folder(revision, set(head.declaring_files()), head.commit)
        if folder is not None:
            yield posixpath.join(folder, head.tree.only or "")
            yield folder

    def reconciled(self, sides: Sides) -> Sides:
        """Without the submodules that a side cannot read, which must be unchanged."""
        pair = sides.base, sides.head
        if not any(side.commit for side in pair) or any(s.origin.kind == "folder" for s in pair):
            return sides
        real = self._inventory.resolve()
        disk = submodules.on_disk(self.repository, real if real.is_dir() else real.parent)
        base, head = (side.submodules if side.commit else dict(disk) for side in pair)
        if not (left_out := tuple(submodules.left_out(base, head, (pair[0].tree, pair[1].tree)))):
            return sides
        without = [side.without(left_out) for side in pair]
        return replace(sides, base=without[0], head=without[1], left_out=left_out)


def _on_disk(origin: Origin, path: Path) -> Side:
    source = source_on_disk(path)
    return Side(origin, source.tree(), source=source)


def _at(revision: Revision, path: str, *, say_where: bool = False) -> Side:
    name = f"{revision.name}:{path.rstrip('/') or './'}" if say_where else revision.name
    if (found := revision.inventory(path)) is None:
        return Side(Origin("git", name), None, revision.commit)
    place = (root := revision.repository.root) and root / found.path
    folder = posixpath.dirname(path)
    source = source_in(found.tree, lambda file: revision.read(posixpath.join(folder, file)))
    tree = source.tree()
    return Side(Origin("git", name), tree, revision.commit, found.submodules, place, source)
