"""What a gate is asked to prove: the two sides, and the settings to prove it by."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labproof.errors import InputError
from labproof.events.review import Policy
from labproof.formats.plaintext import counted, first_few
from labproof.formats.text import decode, read_bytes
from labproof.formats.yaml import load_document
from labproof.gate_config import DEFAULT_LANDSCAPE, Project, read_project, read_stored_project
from labproof_cli import moves
from labproof_cli.gate import weakening
from labproof_cli.gate.policy import under_base_policy
from labproof_cli.gate.scripts import edited_scripts
from labproof_cli.git import Repository
from labproof_cli.revision import OutsideError, Revision
from labproof_cli.side import Side
from labproof_cli.sides import SINCE_MERGE_BASE, Sides, is_path, read_sides
from labproof_cli.submodules import FETCH_SUBMODULES
from labproof_network.inventory.trees import CONFIG_FILE

_MAX_NAMED = 5


@dataclass(frozen=True)
class Change:
    project: Project
    sides: Sides
    weakened: Sequence[str] = ()
    unread: Sequence[str] = ()
    """Why the sides do not show the whole change."""


def read_change(config: Path, before: str, policy: Policy, variables: Mapping[str, str]) -> Change:
    head = read_project(config, variables)
    repository, path = Repository.around(config)
    ref, _, after = before.partition(SINCE_MERGE_BASE)
    if is_path(repository, before) or not _versions_both(repository, ref, head):
        if policy == "base":
            raise InputError(
                f"--policy base needs --from to be a commit of the repository that has {config}"
            )
        _check_not_the_head(Path(before), head.inventory)
        sides = read_sides(head.inventory, before, merge_base=True)
        return Change(head, sides, unread=list(_unread(head.inventory, sides)))
    fork = Revision(repository, repository.merge_base(ref, after or "HEAD"), ref + SINCE_MERGE_BASE)
    base = _StoredProject(fork, config, path, variables)
    sides = read_sides(head.inventory, before, merge_base=True, was=base.inventory())
    weakened, unread = list(base.weakened_by(head)), list(_unread(head.inventory, sides))
    if policy == "head":
        return Change(head, sides, weakened, unread)
    # The newest settings count, or a branch could escape them by starting from an old commit.
    tip = Revision(repository, repository.commit(ref), ref)
    if tip.commit != fork.commit:
        base = _StoredProject(tip, config, path, variables)
        unread += _newer_grading(tip, fork, sides.base)
    try:
        settings = base.project()
    except InputError as error:
        raise InputError(f"--policy base cannot use the settings of {ref}: {error}") from None
    return Change(under_base_policy(settings, head) if settings else head, sides, weakened, unread)


class _StoredProject:
    """A commit's labproof.yaml. Its paths are given as if that commit were checked out."""

    def __init__(
        self, revision: Revision, config: Path, path: str, variables: Mapping[str, str]
    ) -> None:
        self._revision, self._variables = revision, variables
        self._config, self._path = config, path
        self._text = revision.read(path)
        if self._text is None and (root := revision.repository.root):
            names = config.name, moves.PROJECT_FILE
            gone = [p for p in moves.removed(revision, None) if posixpath.basename(p) in names]
            if len(gone) == 1:
                self._config, self._path = root / gone[0], gone[0]
                self._text = revision.read(gone[0])

    def inventory(self) -> Path | None:
        name = moves.named_inventory(self._text or b"")
        return self._config.parent / name if name else None

    def project(self) -> Project | None:
        if self._text is None:
            return None
        return read_stored_project(self._config, self._variables, self._read)

    def weakened_by(self, head: Project) -> Iterator[str]:
        try:
            base = self.project()
        except InputError as error:
            yield f"the base's settings cannot be read, so any of them may be weakened ({error})"
            return
        if base:
            yield from weakening.weakenings(base, head)
            yield from self._landscape_edits(base, head)
            yield from edited_scripts(base, self._revision)

    def _landscape_edits(self, base: Project, head: Project) -> Iterator[str]:
        if not head.landscape:
            return
        with suppress(InputError):  # Whoever opens the lab says what is wrong with the file.
            file = base.folder / (base.config.landscape or DEFAULT_LANDSCAPE)
            was = _data(self._read(file), file)
            if not weakening.keeps(_data(read_bytes(head.landscape), head.landscape), was):
                yield f"{head.landscape} alters or drops lab devices, which no policy undoes"

    def _read(self, file: Path) -> bytes:
        """What git does not keep, such as a file that the job built, is the same for both sides."""
        with suppress(ValueError, OutsideError):
            name = file.relative_to(self._config.parent).as_posix()
            path = posixpath.join(posixpath.dirname(self._path), name)
            if not posixpath.isabs(name) and (data := self._revision.read(path)) is not None:
                return data
        return read_bytes(file)


def _versions_both(repository: Repository, ref: str, head: Project) -> bool:
    """False if the ref is one of another repository, which holds only the inventory."""
    if repository.root is None or not ref:
        return False
    return repository.has(ref) or Repository.around(head.inventory)[0].root == repository.root


def _check_not_the_head(base: Path, inventory: Path) -> None:
    if base.resolve() == inventory.resolve() and base.absolute() != inventory.absolute():
        raise InputError(f"{base} leads to the inventory itself, so no change would show")


def _unread(inventory: Path, sides: Sides) -> Iterator[str]:
    base, head = sides.base, sides.head
    if sides.left_out and base.relevant_ids() != head.relevant_ids():
        names = first_few(sides.left_out, _MAX_NAMED)
        yield f"the change may affect the unread submodule {names}; {FETCH_SUBMODULES}"
    if base.is_absent or head.commit:
        return
    if files := moves.left_behind(base, inventory, head.tree):
        names = first_few([os.path.relpath(file) for file in files], _MAX_NAMED)
        yield (
            f"the change leaves {counted(len(files), 'file')} of the inventory in place but unread "
            f"({names}); delete what is not wanted"
        )


def _newer_grading(tip: Revision, fork: Revision, base: Side) -> Iterator[str]:
    """The reviewer grades by the merge base's file, so that one must be the newest."""
    root = tip.repository.root
    if not (root and base.place and base.place.is_relative_to(root)):
        return
    folder = base.place.parent if base.tree.only else base.place
    path = (folder / CONFIG_FILE).relative_to(root).as_posix()
    if tip.read(path) != fork.read(path):
        yield f"{tip.name} has changed {path} since this branch left it; update the branch"


def _data(content: bytes, path: Path) -> object:
    return load_document(decode(content, str(path)), str(path)).data
