"""One side of a comparison: an inventory's files, and where they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from labproof.errors import InputError
from labproof_cli.submodules import Submodule
from labproof_network.inventory import FileTree, is_relevant, memory_tree
from labproof_network.inventory.trees import is_document, is_imported, source_of
from labproof_network.sources.trees import Source
from labproof_reviewer.network.changeset_output import Origin


@dataclass(frozen=True)
class Side:
    origin: Origin
    found: FileTree | None
    """None for a commit that does not have the inventory's folder."""
    commit: str | None = None
    submodules: Mapping[str, Submodule] = field(default_factory=dict)
    place: Path | None = None
    """Where a commit's inventory would lie if that were checked out."""
    source: Source | None = None
    """What `found` was made from."""

    @property
    def tree(self) -> FileTree:
        return self.found or memory_tree({})

    @property
    def is_absent(self) -> bool:
        """A commit from before the inventory's first file."""
        return self.origin.kind == "git" and not any(self.declaring_files())

    def without(self, folders: Sequence[str]) -> "Side":
        prefixes = tuple(f"{folder}/" for folder in folders)
        ids = {path: id for path, id in self.tree.ids.items() if not path.startswith(prefixes)}
        return replace(self, found=self.found and self.found._replace(ids=ids))

    def relevant_ids(self) -> dict[str, str]:
        return {path: id for path, id in self.tree.ids.items() if is_relevant(path)}

    def declaring_files(self) -> Iterator[str]:
        return (source_of(p) for p in self.tree.ids if is_document(p) or is_imported(p))

    def compared_with(self, base: "Side") -> "Side":
        """With a mark on each secret that differs from the base's, since neither is sent."""
        if not (self.source and self.source.imported):
            return self
        return replace(self, found=self.source.tree(base.source))

    def files(self, known: dict[str, bytes]) -> dict[str, bytes]:
        """All that matter. `known` holds content by its id, and gains what had to be read."""
        tree = self.tree
        for path, reason in tree.refused.items():
            raise InputError(f"{path} of {self.origin.description} cannot be sent: {reason}")
        ids = self.relevant_ids()
        unread = [path for path, content_id in ids.items() if content_id not in known]
        known.update(zip((ids[path] for path in unread), tree.read(unread), strict=True))
        return {path: known[content_id] for path, content_id in ids.items()}
