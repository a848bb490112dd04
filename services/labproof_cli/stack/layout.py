"""The files of one installation: the servers' configuration, and who may reach them how."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from labproof import roles, settings
from labproof_cli.stack.passwords import Passwords, write_private
from labproof_cli.stack.servers import nats_config, redis_config

GATEWAY = "gateway"


@dataclass(frozen=True)
class Server:
    listen: str
    address: str
    """Where its clients find it."""
    data: Path


@dataclass(frozen=True)
class Tls:
    """Paths as the servers and services will see them."""

    certificate: str
    key: str
    authority: str


def gateway_variables(role: str) -> tuple[str, str]:
    """The gateway is on the bus once for each kind of user, and knows each kind's token."""
    return f"LABPROOF_{role.upper()}_BUS", f"LABPROOF_{role.upper()}_TOKEN"


def env_text(variables: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in variables.items())


def provision(
    folder: Path, nats: Server, redis: Server, gateway_url: str, tls: Tls | None = None
) -> dict[str, dict[str, str]]:
    """Write `config`, `access` and `secrets`, and give each role's environment."""
    settings.make_data_dir(folder)
    passwords = Passwords(folder / "secrets")
    _write_configuration(folder / "config", passwords, nats, redis, tls)
    environments = _environments(passwords, nats.address, redis.address, gateway_url, tls)
    (folder / "access").mkdir(mode=0o700, exist_ok=True)
    for name, variables in environments.items():
        write_private(folder / "access" / f"{name}.env", env_text(variables))
    return environments


def _write_configuration(
    folder: Path, passwords: Passwords, nats: Server, redis: Server, tls: Tls | None
) -> None:
    for_nats: dict[str, object] = {}
    for_redis: dict[str, object] = {}
    if tls:
        for_nats = {"tls": {"cert_file": tls.certificate, "key_file": tls.key}}
        for_redis = {
            "port": 0,
            "tls-port": redis.listen.rpartition(":")[2],
            "tls-cert-file": tls.certificate,
            "tls-key-file": tls.key,
            "tls-auth-clients": "no",
        }
    # The folder keeps others out; a container's own user must be able to read the files.
    folder.mkdir(mode=0o700, exist_ok=True)
    (folder / "nats.conf").write_text(nats_config(passwords, nats.listen, nats.data, **for_nats))
    (folder / "redis.conf").write_text(
        redis_config(passwords, redis.listen, redis.data, **for_redis)
    )


def _environments(
    passwords: Passwords, nats: str, redis: str, gateway_url: str, tls: Tls | None
) -> dict[str, dict[str, str]]:
    authority, tokens = tls.authority if tls else None, passwords.tokens()
    buses = {role: passwords.bus_url(role, nats, authority) for role in roles.EVERYONE}
    environments: dict[str, dict[str, str]] = {GATEWAY: {}}
    for role in roles.SERVICES:
        store = passwords.store_url(redis, authority)
        environments[role] = {settings.BUS: buses[role], settings.STORE: store}
    for role in roles.USERS:
        bus, token = buses[role], tokens[role]
        environments[role] = {settings.BUS: bus, settings.URL: gateway_url, settings.TOKEN: token}
        environments[GATEWAY].update(zip(gateway_variables(role), (bus, token), strict=True))
    return environments
