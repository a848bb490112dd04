"""`.netvizignore`: git's patterns, in a file that applies to its folder and all below it."""

import glob
import re
from fnmatch import fnmatchcase

from labproof.errors import SourceError
from labproof.formats.text import decode

from .trees import IGNORE_FILE, FileTree, is_relevant


class Ignores:
    def __init__(self, tree: FileTree) -> None:
        self.errors: list[SourceError] = []
        paths = [p for p in tree.ids if p.rpartition("/")[2] == IGNORE_FILE and is_relevant(p)]
        self._patterns = {
            path.removesuffix(IGNORE_FILE): self._compile(path, data)
            for path, data in zip(paths, tree.read(paths) if paths else (), strict=True)
        }
        self._folders = {"": False}

    def excludes(self, path: str) -> bool:
        if not self._patterns:
            return False
        return self._excludes_folder(path.rpartition("/")[0]) or self._matches(path, False)

    def excludes_either(self, path: str) -> bool:
        """For a path that could not be examined, and so may be a file or a folder."""
        return self.excludes(path) or self._excludes_folder(path)

    def _excludes_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            parent = folder.rpartition("/")[0]
            self._folders[folder] = self._excludes_folder(parent) or self._matches(folder, True)
        return self._folders[folder]

    def _matches(self, path: str, is_folder: bool) -> bool:
        """The last pattern that matches decides, and a deeper file comes later."""
        parts = path.split("/")
        for depth in reversed(range(len(parts))):
            for pattern in reversed(
                self._patterns.get("".join(f"{p}/" for p in parts[:depth]), ())
            ):
                if pattern.matches(parts[depth:], is_folder):
                    return not pattern.negated
        return False

    def _compile(self, path: str, data: bytes) -> list["_Pattern"]:
        try:
            lines = decode(data, path).split("\n")
        except SourceError as error:
            self.errors.append(error)
            return []
        return [_Pattern(line) for line in lines if line.strip() and not line.startswith("#")]


class _Pattern:
    def __init__(self, line: str) -> None:
        line = line.rstrip()
        self.negated = line.startswith("!")
        line = line.removeprefix("!")
        self._folders_only = line.endswith("/")
        line = re.sub(r"\\(.)", lambda escaped: glob.escape(escaped[1]), line.rstrip("/"))
        self._globs = line.lstrip("/").split("/") if "/" in line else ["**", line]
        if self._globs[-1] == "**":
            self._globs.append("*")  # `a/**` is what lies inside `a`, not `a` itself.

    def matches(self, parts: list[str], is_folder: bool) -> bool:
        if self._folders_only and not is_folder:
            return False
        reached = {0}
        for pattern in self._globs:
            if pattern == "**":
                reached = set(range(min(reached), len(parts) + 1))
            else:
                reached = {
                    n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], pattern)
                }
            if not reached:
                return False
        return len(parts) in reached
