"""Asks git about refs and objects. Nothing is checked out or written."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from labproof.errors import InputError
from labproof_network.inventory import MAX_FILE_BYTES

FOLDER, SYMLINK, SUBMODULE = "040000", "120000", "160000"
_STEM = re.compile(r"[~^]|@\{")
_REF_RULES = (
    "{}",
    "refs/{}",
    "refs/tags/{}",
    "refs/heads/{}",
    "refs/remotes/{}",
    "refs/remotes/{}/HEAD",
)
_DEEPEN = "`git fetch --unshallow` (with actions/checkout, set `fetch-depth: 0`)"


class RefError(InputError):
    """A revision cannot be read."""


class Entry(NamedTuple):
    """A file, link, folder or submodule of a commit, and the repository that lists it."""

    mode: str
    id: str
    repository: "Repository"


def is_commit_id(name: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name) is not None


class Repository:
    """The repository around a folder, or the one that is stored in `git_dir`."""

    def __init__(self, folder: Path, git_dir: Path | None = None) -> None:
        self._folder, self._environment = folder, _environment(folder, git_dir)

    @classmethod
    def around(cls, path: Path) -> "tuple[Repository, str]":
        """The repository that versions a path, and the path from its root. It need not exist.

        A link or a submodule on the way belongs to the repository that holds it: a change may
        have put it there, so what it leads to says nothing of where the path led before.
        """
        path, here = path.absolute(), Path.cwd()
        anchor = Path(path.anchor)
        for step in (*reversed(path.parents), path):
            if not step.is_dir() or (not here.is_relative_to(step) and _is_versioned_detour(step)):
                break
            anchor = step
        repository = cls(anchor)
        prefix = anchor.resolve().relative_to(repository.root or anchor.resolve())
        return repository, _path(os.fsencode(prefix / path.relative_to(anchor)))

    def commit(self, ref: str) -> str:
        found = self._git("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
        if len(meanings := self.meanings(ref)) > 1:
            raise RefError(f"{ref!r} is ambiguous; write {' or '.join(meanings)}")
        if found.returncode == 0:
            return found.stdout.decode().strip()
        if complaint := _complaint(self._git("rev-parse", "--git-dir")):
            raise RefError(
                f"{ref!r} is not a folder, and git cannot look for it in {self._folder}: "
                f"{complaint}"
            )
        raise RefError(f"{ref!r} is neither a folder nor a commit here; {self._how_to_get(ref)}")

    def merge_base(self, one: str, other: str) -> str:
        if shared := self._shared_ancestor(self.commit(one), self.commit(other)):
            return shared
        if self._is_shallow:
            raise RefError(
                f"this clone is too shallow to hold the merge base of {one} and {other}; "
                f"fetch their history with {_DEEPEN}"
            )
        raise RefError(f"{one} and {other} share no history; compare with {one} itself")

    def behind(self, base: str, head: str) -> int:
        """How many commits of `base` the head lacks; 0 when the history cannot tell."""
        if not self._shared_ancestor(base, head):
            return 0
        return int(self._output("rev-list", "--count", base, f"^{head}", "--"))

    def contains(self, commit: str, ancestor: str) -> bool:
        return self._git("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def has(self, name: str) -> bool:
        return self._git("cat-file", "-e", "--end-of-options", f"{name}^{{commit}}").returncode == 0

    def tracks(self, name: str) -> bool:
        """Whether the index or HEAD has this entry of the folder."""
        listings = (("ls-files", "--", f":(literal){name}"), ("ls-tree", "HEAD", "--", name))
        return any(self._git(*arguments).stdout for arguments in listings)

    def meanings(self, ref: str) -> list[str]:
        """The full names of the refs, and the ids of the commits, that `ref` could start with."""
        stem = _STEM.split(ref)[0]
        names = [rule.format(stem) for rule in _REF_RULES]
        listed = self._git("for-each-ref", "--format=%(refname)", "--", *names).stdout
        found = [name for name in _path(listed).split() if name in names]
        if stem in found or stem == "HEAD" or is_commit_id(stem):
            return [stem]  # git takes these as they are, whatever else is so named.
        if found and re.fullmatch(r"[0-9a-f]{4,}", stem):
            ids = self._git("rev-parse", f"--disambiguate={stem}").stdout.decode().split()
            found += filter(self.has, ids)
        return found

    @cached_property
    def remotes(self) -> list[str]:
        return _path(self._git("remote").stdout).split()

    def remote_url(self) -> str:
        """Of `origin`, or else of the first remote. It may hold a credential."""
        name = "origin" if "origin" in self.remotes else next(iter(self.remotes), "")
        return _path(self._git("config", "--get", f"remote.{name}.url").stdout).strip()

    def branch(self, ref: str) -> str | None:
        """None for a commit or a tag, and for a HEAD that is detached."""
        found = self._git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
        match = re.fullmatch(r"refs/(?:heads|remotes)/(.+)\n", _path(found.stdout))
        return match[1] if match else None

    @cached_property
    def root(self) -> Path | None:
        """The top of the working tree; None where git finds none."""
        with suppress(RefError):
            return Path(os.fsdecode(self._output("rev-parse", "--show-toplevel")[:-1]))
        return None

    def entries(self, tree: str, *, recursive: bool = False) -> dict[str, Entry]:
        listing = self._output("ls-tree", "--full-tree", "-rz" if recursive else "-z", tree)
        return {path: Entry(mode, id, self) for (mode, _, id), path in _rows(listing)}

    def files_matching(self, commit: str, pattern: str) -> list[str]:
        """The files that hold an extended regular expression, named from the root."""
        found = self._git("grep", "-lzE", "--full-name", "-e", pattern, commit, "--", ":/").stdout
        return [name.removeprefix(f"{commit}:") for name in _path(found).split("\0")[:-1]]

    def files_on_disk(self) -> list[str]:
        """Those that are tracked or could be, named from the root."""
        flags = "--cached", "--others", "--exclude-standard", "--full-name", "-z"
        return _path(self._output("ls-files", *flags, "--", ":/")).split("\0")[:-1]

    def recorded_submodules(self) -> dict[str, str]:
        """The commit that the index has for each submodule, by its path from the root."""
        listing = self._output("ls-files", "--stage", "-z", "--full-name", "--", ":/")
        if SUBMODULE.encode() not in listing:
            return {}
        return {path: id for (mode, id, _), path in _rows(listing) if mode == SUBMODULE}

    def submodule(self, path: str, commit: str) -> "Repository | None":
        """Where a submodule's commit can be read. It may since have been moved or removed."""
        checkout = (self.root or self._folder) / path
        if (checkout / ".git").exists() and (found := Repository(checkout, checkout / ".git")).has(
            commit
        ):
            return found
        modules = self._folder / os.fsdecode(
            self._output("rev-parse", "--git-path", "modules")[:-1]
        )
        stored = (Repository(store, store) for store in _repositories_in(modules))
        return next((found for found in stored if found.has(commit)), None)

    def blobs(self, blobs: Sequence[str]) -> Iterator[bytes]:
        if not blobs:
            return
        with subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as git:
            assert git.stdin and git.stdout
            for blob in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                yield _read_blob(git.stdout, blob)

    def _shared_ancestor(self, one: str, other: str) -> str:
        return self._git("merge-base", one, other).stdout.decode().strip()

    @cached_property
    def _is_shallow(self) -> bool:
        return self._output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def _how_to_get(self, ref: str) -> str:
        remotes = self.remotes or ["origin"]
        name = ref.partition("~")[0].partition("^")[0]
        remote, _, branch = name.partition("/")
        if name != ref and self._is_shallow:
            return f"this clone is shallow, so fetch its history with {_DEEPEN}"
        if remote in remotes:
            fetch = f"git fetch {remote} {branch}:refs/remotes/{name}"
        else:
            fetch = f"git fetch {remotes[0]} {name}"
        advice = f"check its spelling, or fetch it with `{fetch}`"
        if self._git("rev-parse", "-q", "--verify", f"{remotes[0]}/{ref}").returncode == 0:
            return f"use {remotes[0]}/{ref}, or {advice}"
        return f"{advice}; a shallow clone may also need {_DEEPEN}" if self._is_shallow else advice

    def _output(self, *arguments: str) -> bytes:
        done = self._git(*arguments)
        if complaint := _complaint(done):
            raise RefError(f"git {arguments[0]} failed in {self._folder}: {complaint}")
        return done.stdout

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *arguments], cwd=self._folder, env=self._environment, capture_output=True
            )
        except OSError as error:
            raise RefError(
                f"git cannot be run ({error.strerror}); install it, or compare with a folder"
            ) from None


def _path(data: bytes) -> str:
    """As a folder's reader spells a name that is not UTF-8."""
    return data.decode(errors="backslashreplace")


def _rows(listing: bytes) -> Iterator[tuple[list[str], str]]:
    for row in _path(listing).split("\0")[:-1]:
        about, _, path = row.partition("\t")
        yield about.split(" "), path


def _repositories_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        if "HEAD" in files:
            folders.clear()
            yield Path(parent)


def _is_versioned_detour(path: Path) -> bool:
    """Whether it is a link or a submodule that belongs to the repository around it."""
    if not (path.is_symlink() or (path / ".git").exists()):
        return False
    outer = Repository(path.parent)
    if outer.root is None:
        return False
    if path.is_symlink() and path.resolve().is_relative_to(outer.root):
        return True
    return outer.tracks(path.name)


def _environment(folder: Path, git_dir: Path | None) -> dict[str, str]:
    """In a hook, git sets GIT_DIR alone, which would pass the inventory off as the whole tree."""
    if git_dir:
        places = {"GIT_DIR": str(git_dir.absolute()), "GIT_WORK_TREE": str(folder.absolute())}
        return {k: v for k, v in os.environ.items() if k != "GIT_INDEX_FILE"} | places
    dropped = () if "GIT_WORK_TREE" in os.environ else ("GIT_DIR",)
    return {name: value for name, value in os.environ.items() if name not in dropped}


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode == 0:
        return ""
    return " ".join(done.stderr.decode(errors="replace").split()) or f"exit {done.returncode}"


def _read_blob(stream: IO[bytes], blob: str) -> bytes:
    """Of an oversize blob, only enough is kept for the loader to refuse it."""
    header = stream.readline().split()
    if len(header) != 3:
        raise RefError(f"the clone lacks the file {blob}; fetch it with `git fetch --refetch`")
    size = int(header[2])
    data = stream.read(min(size, MAX_FILE_BYTES + 1))
    for skipped in range(len(data), size + 1, MAX_FILE_BYTES):
        stream.read(min(MAX_FILE_BYTES, size + 1 - skipped))
    return data
