"""Turns `--from` and `--to` into the two sides of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labproof.errors import InputError
from labproof_cli.git import RefError, Repository
from labproof_network.inventory import FileTree, folder_tree, is_relevant, memory_tree
from labproof_reviewer.network.changeset_output import Origin
from labproof_reviewer.network.reports import path_prefix

if TYPE_CHECKING:
    from labproof.events.review import ReviewRequested
    from labproof.ports import Blobs

__all__ = ["RefError", "Side", "Sides", "read_sides"]

_SINCE_MERGE_BASE = "..."


@dataclass(frozen=True)
class Side:
    origin: Origin
    found: FileTree | None
    """None for a commit that does not have the inventory's folder."""
    commit: str | None = None

    @property
    def tree(self) -> FileTree:
        return self.found or memory_tree({})

    @property
    def is_absent(self) -> bool:
        """A commit from before the inventory's first file."""
        return self.origin.kind == "git" and not any(self.yaml_files())

    def yaml_files(self) -> Iterator[str]:
        paths = (path for path in self.tree.ids if path.lower().endswith((".yaml", ".yml")))
        return filter(is_relevant, paths)

    def files(self, known: dict[str, bytes]) -> dict[str, bytes]:
        """All that matter. `known` holds content by its id, and gains what had to be read."""
        tree = self.tree
        for path, reason in tree.refused.items():
            raise InputError(f"{path} of {self.origin.description} cannot be sent: {reason}")
        ids = {path: content_id for path, content_id in tree.ids.items() if is_relevant(path)}
        unread = [path for path, content_id in ids.items() if content_id not in known]
        known.update(zip((ids[path] for path in unread), tree.read(unread), strict=True))
        return {path: known[content_id] for path, content_id in ids.items()}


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
    inventory: Path, before: str | None, after: str | None = None, *, merge_base: bool = False
) -> Sides:
    """Each side is a path that exists, else a git ref; left out, it is the inventory on disk."""
    reader = _Reader(inventory)
    if before and not Path(before).exists():
        before, since, until = before.partition(_SINCE_MERGE_BASE)
        if until and after:
            raise InputError(f"the head is given twice, as {until} and as {after}; drop one")
        after, merge_base = until or after, merge_base or bool(since)
    head = reader.side(after)
    root = Path(after) if after and head.origin.kind == "folder" else inventory
    prefix = path_prefix(root.parent if root.is_file() else root)
    if not before or Path(before).exists():
        return Sides(reader.side(before), head, 0, prefix)
    if merge_base:
        fork = reader.repository.merge_base(before, after if after and head.commit else "HEAD")
        return Sides(reader.base(fork, before + _SINCE_MERGE_BASE, head), head, 0, prefix)
    commit = reader.repository.commit(before)
    on_branch = head.origin.kind != "folder"
    behind = reader.repository.behind(commit, head.commit or "HEAD") if on_branch else 0
    return Sides(reader.base(commit, before, head), head, behind, prefix)


class _Reader:
    def __init__(self, inventory: Path) -> None:
        if not inventory.exists():
            raise InputError(f"the inventory {inventory} does not exist; name it with -i")
        self._inventory = inventory
        self._only = inventory.name if inventory.is_file() else None
        self.repository = Repository(inventory.parent if self._only else inventory)

    def side(self, name: str | None) -> Side:
        if name is None:
            return Side(Origin("tree", "the inventory"), folder_tree(self._inventory))
        if not name:
            raise InputError("a side to compare is empty; is the variable that holds it set?")
        if Path(name).exists():
            return Side(Origin("folder", name), folder_tree(Path(name)))
        return self._at(self.repository.commit(name), name)

    def base(self, commit: str, name: str, head: Side) -> Side:
        """If the change moved the inventory's folder, the base is read from where it was."""
        base = self._at(commit, name)
        if not base.is_absent:
            return base
        folder = self.repository.former_folder(commit, list(head.yaml_files()), head.commit)
        if folder is None:
            return base
        tree = self.repository.tree(commit, self._only, folder)
        return Side(Origin("git", f"{name}:{folder or './'}"), tree, commit)

    def _at(self, commit: str, name: str) -> Side:
        return Side(Origin("git", name), self.repository.tree(commit, self._only), commit)
