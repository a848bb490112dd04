"""Bounds on what a user's file can cost."""

from labproof.errors import InputError

MAX_BLOB_BYTES = 64 * 1024 * 1024
MAX_PLAN_BYTES = 4 * 1024 * 1024
MAX_ATTACHED_BYTES = 512 * 1024 * 1024
MAX_EXPANDED_CHARACTERS = 64 * 1024 * 1024
MAX_INCLUDE_DEPTH = 16
MAX_COMBINATIONS = 256
MAX_MATRIX_STEPS = 50_000
MAX_CAPTURES = 1_000
MAX_CAPTURED_CHARACTERS = 64 * 1024
MAX_FILLED_CHARACTERS = 1024 * 1024
"""Of captured values, in one action or assertion."""
MAX_PATTERN_SIZE = 200_000
MATCH_SECONDS = 2.0
"""How long one regular expression may search."""


def check_blob_size(size: int) -> None:
    if size > MAX_BLOB_BYTES:
        raise InputError(f"a file of {size:,} bytes is over the limit of {MAX_BLOB_BYTES:,}")
