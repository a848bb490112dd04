"""Identifiers, digests and timestamps."""

import hashlib
import secrets
import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def new_id() -> str:
    """A unique id that sorts by the time it was made, such as `20260102T030405-006a1b2c3d4`."""
    seconds, millis = divmod(now_ms(), 1000)
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    return f"{stamp}-{millis:03d}{secrets.token_hex(4)}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
