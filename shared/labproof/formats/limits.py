"""Bounds on what a user's file can cost."""

from labproof.errors import InputError

MAX_BLOB_BYTES = 64 * 1024 * 1024
MATCH_SECONDS = 2.0
"""How long one regular expression may search."""


def check_blob_size(size: int) -> None:
    if size > MAX_BLOB_BYTES:
        raise InputError(f"a file of {size:,} bytes is over the limit of {MAX_BLOB_BYTES:,}")
