"""Which algorithms are offered to a server. The weak ones need `legacyAlgorithms`."""

from typing import Any

from asyncssh.encryption import get_default_encryption_algs
from asyncssh.kex import get_default_kex_algs
from asyncssh.mac import get_default_mac_algs

# Dedicated instructions make AES-GCM several times cheaper here than the default, ChaCha20.
_FAST_CIPHERS = ("aes128-gcm@openssh.com", "aes256-gcm@openssh.com")
_LEGACY = {
    "encryption_algs": ("aes256-cbc", "aes192-cbc", "aes128-cbc", "3des-cbc"),
    "kex_algs": ("diffie-hellman-group-exchange-sha1", "diffie-hellman-group1-sha1"),
    "mac_algs": ("hmac-sha1-96", "hmac-md5", "hmac-md5-96"),
}


def offered(legacy: bool) -> dict[str, Any]:
    """Options for asyncssh. The weak ones come last, so a server that knows better uses better."""
    usual = {
        "encryption_algs": [*_FAST_CIPHERS, *map(bytes.decode, get_default_encryption_algs())],
        "kex_algs": [*map(bytes.decode, get_default_kex_algs())],
        "mac_algs": [*map(bytes.decode, get_default_mac_algs())],
    }
    return {
        kind: list(dict.fromkeys([*names, *(_LEGACY[kind] if legacy else ())]))
        for kind, names in usual.items()
    }


def hint(failure: str) -> str:
    """The setting, if the server named an algorithm that it would add."""
    if any(name in failure for names in _LEGACY.values() for name in names):
        return " (it has only old ones; to allow them, set `legacyAlgorithms: true` on it)"
    return ""
