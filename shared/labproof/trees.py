"""Files travel by content: inline when they are small, otherwise as a manifest of digests."""

from collections.abc import Mapping
from typing import Self

import orjson
from pydantic import TypeAdapter, ValidationError, model_validator

from labproof.errors import InputError
from labproof.formats.models import explain
from labproof.ids import digest_of
from labproof.messages import Digest, Message
from labproof.ports import Blobs

MAX_FILES = 100_000
MAX_PATH_LENGTH = 1024
MAX_TREE_BYTES = 256 * 1024 * 1024
_MAX_INLINE_BYTES = 32 * 1024
_READ_BATCH = 256
_MANIFEST = TypeAdapter(dict[str, Digest])


class Tree(Message):
    """A set of files. Give `files`, a path's text each, or `manifest`: the digest of an uploaded
    JSON object that gives each path the digest of its uploaded content."""

    files: dict[str, str] | None = None
    manifest: Digest | None = None

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if (self.files is None) == (self.manifest is None):
            raise ValueError("give either files or manifest")
        if problem := _path_problem(self.files or {}):
            raise ValueError(problem)
        return self

    @classmethod
    async def pack(cls, blobs: Blobs, files: Mapping[str, bytes]) -> Self:
        """Describe the files, uploading those that the other side lacks."""
        if problem := _path_problem(files):
            raise InputError(problem)
        if (inline := _as_inline(files)) is not None:
            return cls(files=inline)
        digests = {path: digest_of(data) for path, data in files.items()}
        manifest = orjson.dumps(digests, option=orjson.OPT_SORT_KEYS)
        content = dict(zip(digests.values(), files.values(), strict=True))
        content[digest_of(manifest)] = manifest
        await blobs.put_blobs([content[d] for d in await blobs.missing_blobs(list(content))])
        return cls(manifest=digest_of(manifest))

    async def digests(self, blobs: Blobs) -> dict[str, str]:
        """Each path's digest, without reading the content."""
        if self.manifest is None:
            return {path: digest_of(text.encode()) for path, text in (self.files or {}).items()}
        [manifest] = await blobs.get_blobs([self.manifest])
        try:
            digests = _MANIFEST.validate_json(manifest)
        except ValidationError as error:
            raise InputError(f"{self.manifest} is not a manifest: {explain(error)}") from None
        if problem := _path_problem(digests):
            raise InputError(problem)
        return digests

    async def read(self, blobs: Blobs, wanted: Mapping[str, str] | None = None) -> dict[str, bytes]:
        """The content of every file, or of `wanted`, a part of what `digests` gave."""
        if self.files is not None:
            chosen = self.files if wanted is None else wanted
            return {path: self.files[path].encode() for path in chosen}
        digests = await self.digests(blobs) if wanted is None else wanted
        paths, content, size = list(digests), dict[str, bytes](), 0
        for start in range(0, len(paths), _READ_BATCH):
            batch = paths[start : start + _READ_BATCH]
            found = await blobs.get_blobs([digests[path] for path in batch])
            if (size := size + sum(map(len, found))) > MAX_TREE_BYTES:
                raise InputError(f"the files hold more than {MAX_TREE_BYTES:,} bytes")
            content.update(zip(batch, found, strict=True))
        return content


def _as_inline(files: Mapping[str, bytes]) -> dict[str, str] | None:
    if sum(len(path) + len(data) for path, data in files.items()) > _MAX_INLINE_BYTES:
        return None
    try:
        inline = {path: data.decode() for path, data in files.items()}
    except UnicodeDecodeError:
        return None
    return inline if len(orjson.dumps(inline)) <= _MAX_INLINE_BYTES else None


def _path_problem(files: Mapping[str, object]) -> str | None:
    if len(files) > MAX_FILES:
        return f"{len(files):,} files are more than the limit of {MAX_FILES:,}"
    for path in files:
        if len(path) > MAX_PATH_LENGTH:
            return f"the path {path[:40]!r}... is over {MAX_PATH_LENGTH} characters long"
        parts = path.replace("\\", "/").split("/")
        if not {"", ".", ".."}.isdisjoint(parts) or "\0" in path or path[1:3] in (":/", ":\\"):
            return f"the path {path!r} must be relative, with no '.' or '..' in it"
    return None
