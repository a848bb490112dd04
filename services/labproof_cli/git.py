"""Reads an inventory out of git's object database. Nothing is checked out or written."""

import os
import posixpath
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from labproof.errors import InputError
from labproof_network.inventory import MAX_FILE_BYTES, FileTree, is_relevant

_SYMLINK, _SUBMODULE = "120000", "160000"
_MAX_LINK_HOPS = 8
_DEEPEN = "`git fetch --unshallow` (with actions/checkout, set `fetch-depth: 0`)"


class RefError(InputError):
    """A revision cannot be read."""


class Repository:
    """The repository around an inventory's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def commit(self, ref: str) -> str:
        found = self._git("rev-parse", "--verify", "-q", "--end-of-options", f"{ref}^{{commit}}")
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

    def former_folder(self, commit: str, files: Sequence[str], head: str | None) -> str | None:
        """Where `commit` had most of `files`, if the head (a commit, else the disk) has left it.

        The folder is named from the repository's root, which itself is the empty name.
        """
        kept = dict(self._entries(head, "")) if head else {}
        gone = dict(self._entries(commit, "")).keys() - kept
        root = self._folder / _path(self._output("rev-parse", "--show-cdup")).strip()
        wanted = set(files)
        votes: Counter[str] = Counter()
        for path in sorted(gone):
            parts = path.split("/")
            cuts = [n for n in range(len(parts)) if "/".join(parts[n:]) in wanted]
            if cuts and (head or not (root / path).exists()):
                votes.update("/".join(parts[:n]) for n in cuts)
        return next((folder for folder, n in votes.most_common(1) if 2 * n >= len(wanted)), None)

    def tree(
        self, commit: str, only: str | None = None, folder: str | None = None
    ) -> FileTree | None:
        """The folder, or only one file of it, at a commit; None if the commit does not have it."""
        entries = dict(self._entries(commit, folder))
        if not entries or (only and only not in entries):
            return None
        wanted = {only, "netviz.toml"} & entries.keys() if only else entries
        ids: dict[str, str] = {}
        refused: dict[str, str] = {}
        for path in wanted:
            mode, blob = entries[path]
            if mode not in (_SYMLINK, _SUBMODULE):
                ids[path] = blob
            elif mode == _SYMLINK and (is_relevant(path) or _is_loaded_folder(path)):
                self._follow(path, entries, ids, refused)
        return FileTree(ids, lambda paths: self._blobs([ids[p] for p in paths]), refused, only)

    def _entries(self, commit: str, folder: str | None) -> Iterator[tuple[str, tuple[str, str]]]:
        tree = [commit] if folder is None else ["--full-tree", f"{commit}:{folder}"]
        for entry in _path(self._output("ls-tree", "-r", "-z", *tree)).split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            mode, _, blob = about.split(" ")
            yield path, (mode, blob)

    def _follow(
        self,
        link: str,
        entries: dict[str, tuple[str, str]],
        ids: dict[str, str],
        refused: dict[str, str],
    ) -> None:
        target = link
        for _ in range(_MAX_LINK_HOPS):
            mode, blob = entries.get(target, ("", ""))
            if mode != _SYMLINK:
                break
            [text] = self._blobs([blob])
            target = posixpath.normpath(posixpath.join(target, "..", _path(text)))
        reached = {
            link + path.removeprefix(target): blob
            for path, (mode, blob) in entries.items()
            if f"{path}/".startswith(f"{target}/") and mode not in (_SYMLINK, _SUBMODULE)
        }
        if reached and (link in reached or not _is_loaded_folder(target)):
            ids.update(reached)
        elif reached or is_relevant(link):
            refused[link] = "this link leads out of the inventory, or to a folder already in it"

    def _blobs(self, blobs: Sequence[str]) -> Iterator[bytes]:
        if not blobs:
            return
        with subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=self._folder,
            env=_environment(),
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
        remotes = self._output("remote").decode(errors="replace").split() or ["origin"]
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
                ["git", *arguments], cwd=self._folder, env=_environment(), capture_output=True
            )
        except OSError as error:
            raise RefError(
                f"git cannot be run ({error.strerror}); install it, or compare with a folder"
            ) from None


def _path(data: bytes) -> str:
    """As a folder's reader spells a name that is not UTF-8."""
    return data.decode(errors="backslashreplace")


def _is_loaded_folder(path: str) -> bool:
    return is_relevant(f"{path}/any.yaml")


def _environment() -> dict[str, str]:
    """In a hook, git sets GIT_DIR alone, which would pass the inventory off as the whole tree."""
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
