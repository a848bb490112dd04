"""One SNMP v3 request, with user-based security."""

from typing import Any, Literal

from labproof_landscape.declaration.credentials import Credential
from labproof_landscape.declaration.fields import Declared
from labproof_landscape.errors import DeviceError

_AUTHENTICATION = {
    "md5": "USM_AUTH_HMAC96_MD5",
    "sha": "USM_AUTH_HMAC96_SHA",
    "sha224": "USM_AUTH_HMAC128_SHA224",
    "sha256": "USM_AUTH_HMAC192_SHA256",
    "sha384": "USM_AUTH_HMAC256_SHA384",
    "sha512": "USM_AUTH_HMAC384_SHA512",
}
_PRIVACY = {
    "des": "USM_PRIV_CBC56_DES",
    "aes": "USM_PRIV_CFB128_AES",
    "aes192": "USM_PRIV_CFB192_AES",
    "aes256": "USM_PRIV_CFB256_AES",
}
_SHORTEST_PASSPHRASE = 8


class Security(Declared):
    auth_protocol: Literal["md5", "sha", "sha224", "sha256", "sha384", "sha512"] = "sha"
    privacy_protocol: Literal["des", "aes", "aes192", "aes256"] = "aes"
    context: str = ""


async def ask(
    command: str,
    address: tuple[str, int],
    credential: Credential,
    security: Security,
    binding: tuple[str, Any],
) -> Any:
    """The credential's `password` authenticates, and its `privacy` encrypts."""
    from pysnmp.hlapi.v3arch import asyncio as snmp  # slow to import, and often not needed

    keys: dict[str, Any] = {}
    if credential.privacy and not credential.password:
        raise DeviceError(f"{credential.identifier} has a privacy, which also needs a password")
    for kind, passphrase, protocol in (
        ("auth", credential.password, _AUTHENTICATION[security.auth_protocol]),
        ("priv", credential.privacy, _PRIVACY[security.privacy_protocol]),
    ):
        if passphrase and len(passphrase.encode()) < _SHORTEST_PASSPHRASE:
            raise DeviceError(
                f"SNMP v3 needs passphrases of at least {_SHORTEST_PASSPHRASE} characters; "
                f"check those of {credential.identifier}"
            )
        if passphrase:
            keys |= {f"{kind}Key": passphrase.encode(), f"{kind}Protocol": getattr(snmp, protocol)}
    transport = snmp.Udp6TransportTarget if ":" in address[0] else snmp.UdpTransportTarget
    engine = snmp.SnmpEngine()
    try:
        return await getattr(snmp, command)(
            engine,
            snmp.UsmUserData(credential.username, **keys),
            await transport.create(address, 1, 2),
            snmp.ContextData(contextName=security.context),
            snmp.ObjectType(snmp.ObjectIdentity(binding[0]), binding[1]),
            lookupMib=False,
        )
    finally:
        engine.close_dispatcher()
