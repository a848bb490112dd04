"""Connections to one SSH server, opened when needed and kept."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import asyncssh
from asyncssh import SSHClientConnection

from labproof.errors import InputError
from labproof.lab.calls import HostKey
from labproof_landscape.declaration.credentials import Credential, Keyring
from labproof_landscape.declaration.fields import host_and_port
from labproof_landscape.errors import DeviceError, UnreachableError, UntrustedError, cause_of
from labproof_landscape.ssh import algorithms
from labproof_landscape.ssh.hostkeys import HostKeys

T = TypeVar("T")

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 5

# sshd allows ten sessions and frees each a moment after the client sees it close.
_CHANNELS = 8
_REFUSAL_PAUSES = (0.005, 0.02, 0.1)
# A busy sshd hangs up on some of the clients that are logging in.
_HANGUP_PAUSES = (0.1, 0.3, 0.6, 1.0)


@dataclass(frozen=True)
class Target:
    name: str
    host: str
    port: int
    keys: HostKeys
    credentials: Keyring
    legacy_algorithms: bool = False

    @property
    def address(self) -> str:
        return host_and_port(self.host, self.port)


class NotOpened(Exception):
    """A channel was refused, or its connection was dead, before anything was asked on it."""


@dataclass(eq=False)
class Link:
    connection: SSHClientConnection
    capacity: int = _CHANNELS
    busy: int = 0

    def retire(self) -> None:
        """Open no more channels, and close once the last has ended."""
        self.capacity = 0
        if not self.busy:
            self.connection.abort()


class _KeyWatcher(asyncssh.SSHClient):
    """Is asked only about a host key that is not trusted."""

    stranger: asyncssh.SSHKey | None = None

    def validate_host_public_key(self, host: str, addr: str, port: int, key: Any) -> bool:
        self.stranger = key
        return False


class Pool:
    """One connection for each credential, and more while its sessions are all taken."""

    def __init__(self, target: Target, via: "Pool | None", logins: asyncio.Semaphore) -> None:
        self.target, self._via, self._logins = target, via, logins
        self._links: dict[str, list[Link]] = {}
        self._connecting = asyncio.Lock()

    @asynccontextmanager
    async def channel(
        self, credential: str | None, open_on: Callable[[Link], Awaitable[T]]
    ) -> AsyncIterator[T]:
        """What `open_on` opens. It is tried again, or elsewhere, for as long as it is NotOpened."""
        for _ in range(_CHANNELS):
            link = await self._free_link(credential)
            link.busy += 1
            try:
                if opened := await self._open(link, open_on):
                    yield opened[0]
                    return
            finally:
                link.busy -= 1
                if not link.capacity:
                    link.retire()
        raise DeviceError(f"{self} lets us log in, but opens no session")

    async def connect(self, credential: str | None = None) -> SSHClientConnection:
        """A new connection, which the caller must close."""
        chosen = self.target.credentials.choose(credential)
        pauses = iter(_HANGUP_PAUSES)
        while True:
            watcher = _KeyWatcher()
            try:
                return await self._dial(chosen, watcher)
            except asyncssh.PermissionDenied:
                raise DeviceError(
                    f"{self} refuses the credential {chosen.identifier} for {chosen.username}; "
                    "check its key or password"
                ) from None
            except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed) as error:
                raise self._distrust(watcher.stranger, error) from None
            except (OSError, asyncssh.Error) as error:
                hung_up = isinstance(error, asyncssh.ConnectionLost | ConnectionResetError)
                if not hung_up or (pause := next(pauses, None)) is None:
                    raise self._unreachable(error) from None
            await asyncio.sleep(pause)

    async def connect_alone(self, credential: str | None) -> SSHClientConnection:
        """A connection that nothing else uses. It is cut when the others are dropped or retired."""
        connection = await self.connect(credential)
        links = self._links.setdefault(
            credential or self.target.credentials.choose().identifier, []
        )
        links[:] = [link for link in links if not link.connection.is_closed()]
        links.append(Link(connection, capacity=0))
        return connection

    async def host_key(self, trust: str | None = None) -> HostKey:
        """The first key on the way here that is not trusted; it is recorded if it is `trust`."""
        if self._via and not (hop := await self._via.host_key()).trusted:
            return await self._via.host_key(trust) if trust else hop
        known = self.target.keys.lookup()[0]
        key = await self._offered_key([a.decode() for key in known for a in key.sig_algorithms])
        fingerprint = key.get_fingerprint()
        trusted = any(key.public_data == other.public_data for other in known)
        if trust and trust != fingerprint:
            raise InputError(f"{self} offers the key {fingerprint}, not {trust}; it is not trusted")
        if trust and not trusted:
            self.target.keys.remember(key)
        return HostKey(
            address=self.target.address,
            fingerprint=fingerprint,
            trusted=trusted or bool(trust),
            changed=bool(known) and not trusted,
        )

    def drop(self) -> None:
        """Cut every connection, without waiting for a peer that may be gone."""
        for links in self._links.values():
            for link in links:
                link.connection.abort()
        self._links.clear()

    def retire(self) -> None:
        for links in self._links.values():
            for link in links:
                link.retire()

    async def close(self) -> None:
        for links in self._links.values():
            for link in links:
                link.connection.close()
        self.drop()
        await asyncio.sleep(0)

    def __str__(self) -> str:
        return f"{self.target.name} ({self.target.address})"

    async def _open(self, link: Link, open_on: Callable[[Link], Awaitable[T]]) -> tuple[T] | None:
        for pause in _REFUSAL_PAUSES:
            try:
                return (await open_on(link),)
            except NotOpened:
                if link.connection.is_closed():
                    return None
            except asyncio.CancelledError:
                link.retire()  # It may be frozen, which keepalives take a while to find out.
                raise
            await asyncio.sleep(pause)
        link.capacity = min(link.capacity, link.busy - 1)
        return None

    async def _free_link(self, credential: str | None) -> Link:
        name = credential or self.target.credentials.choose().identifier
        if link := self._with_room(name):
            return link
        async with self._connecting:
            if not (link := self._with_room(name)):
                link = Link(await self.connect(name))
                self._links.setdefault(name, []).append(link)
            return link

    def _with_room(self, credential: str) -> Link | None:
        links = self._links.get(credential, [])
        links[:] = [link for link in links if not link.connection.is_closed()]
        return next((link for link in links if link.busy < link.capacity), None)

    async def _tunnel(self) -> SSHClientConnection | None:
        return (await self._via._free_link(None)).connection if self._via else None

    async def _dial(self, credential: Credential, watcher: _KeyWatcher) -> SSHClientConnection:
        agent = os.environ.get("SSH_AUTH_SOCK") if credential.allow_agent else None
        tunnel = await self._tunnel()
        async with self._logins, asyncio.timeout(CONNECT_SECONDS), _agent_keys(agent) as agent_keys:
            keys = [*filter(None, [credential.key]), *agent_keys]
            return await asyncssh.connect(
                self.target.host,
                self.target.port,
                tunnel=tunnel,
                config=None,
                client_factory=lambda: watcher,
                known_hosts=self.target.keys.lookup(),
                username=credential.username,
                password=credential.password,
                client_keys=keys or None,
                agent_path=None,
                gss_host=None,
                x509_trusted_certs=None,
                compression_algs=["none"],
                keepalive_interval=KEEPALIVE_SECONDS,
                keepalive_count_max=3,
                **algorithms.offered(self.target.legacy_algorithms),
            )

    async def _offered_key(self, preferred: list[str]) -> asyncssh.SSHKey:
        key_types = "^" + ",".join(dict.fromkeys([*preferred, "ssh-ed25519"]))
        offered = algorithms.offered(self.target.legacy_algorithms)
        options = asyncssh.SSHClientConnectionOptions(config=None, client_keys=None, **offered)
        host, port, tunnel = self.target.host, self.target.port, await self._tunnel()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                key = await asyncssh.get_server_host_key(
                    host,
                    port,
                    tunnel=tunnel,
                    config=None,
                    server_host_key_algs=key_types,
                    kex_algs=offered["kex_algs"],
                    options=options,
                )
        except asyncssh.KeyExchangeFailed as error:
            raise self._distrust(None, error) from None
        except (OSError, asyncssh.Error) as error:
            raise self._unreachable(error) from None
        if key is None:
            raise DeviceError(f"{self} shows no host key")
        return key

    def _unreachable(self, error: Exception) -> UnreachableError:
        through = f" through {self._via}" if self._via else ""
        return UnreachableError(f"{self} cannot be reached over SSH{through}: {cause_of(error)}")

    def _distrust(self, key: asyncssh.SSHKey | None, error: Exception) -> UntrustedError:
        if key is None:
            hint = "" if self.target.legacy_algorithms else algorithms.hint(str(error))
            return UntrustedError(f"no host key or cipher can be agreed with {self}{hint}: {error}")
        offered, keys = key.get_fingerprint(), self.target.keys
        if not keys.lookup()[0]:
            return UntrustedError(
                f"the host key of {self} is not known; if {offered} is right, "
                f"run: labproof lab trust {self.target.name}"
            )
        replace = f"run: labproof lab trust --replace {self.target.name}"
        return UntrustedError(
            f"the host key of {self} has changed to {offered}, and it may be an impostor; if the "
            f"change is expected, {'correct hostKey in the Landscape' if keys.pinned else replace}"
        )


@asynccontextmanager
async def _agent_keys(path: str | None) -> AsyncIterator[list[Any]]:
    """Only the agent's keys: left to itself, asyncssh would also offer those in ~/.ssh."""
    if not path:
        yield []
        return
    async with asyncssh.SSHAgentClient(path) as agent:
        try:
            keys = list(await agent.get_keys())
        except ValueError:
            keys = []
        yield keys
