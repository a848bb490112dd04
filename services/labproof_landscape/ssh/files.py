"""Whole files over SFTP."""

import stat
from contextlib import suppress

import asyncssh

from labproof_landscape.results import OutputBuffer

_BLOCK_BYTES = 1024 * 1024


async def write_file(sftp: asyncssh.SFTPClient, path: str, data: bytes, mode: int | None) -> None:
    file = await sftp.open(_from_home(path), "wb", asyncssh.SFTPAttrs(permissions=mode))
    if mode is not None:
        await file.chmod(mode)
    await file.write(data)
    # Not closed on the way out of an error: on a dead link that would hang past the deadline.
    await file.close()


async def read_file(sftp: asyncssh.SFTPClient, path: str, into: OutputBuffer) -> None:
    attributes = await sftp.stat(_from_home(path))
    if stat.S_ISDIR(attributes.permissions or 0):
        raise asyncssh.SFTPFailure("it is a directory")
    # Files under /proc and /sys misstate their size, so read in order until the end.
    file = await sftp.open(_from_home(path), "rb", block_size=None)
    block = min(_BLOCK_BYTES, sftp.limits.max_read_len)
    while not into.full and (data := await file.read(block)):
        assert isinstance(data, bytes)
        into.add(data)
    if into.full:
        into.lose(max(0, (attributes.size or 0) - into.size))
    with suppress(asyncssh.SFTPError):
        await file.close()


def _from_home(path: str) -> str:
    """SFTP starts in the home folder, and knows no `~`."""
    return path.removeprefix("~/")
