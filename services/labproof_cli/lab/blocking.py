"""The lab for code that does not await: an event loop in a thread keeps its leases alive."""

import inspect
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

from anyio.from_thread import BlockingPortal, start_blocking_portal

from labproof.lab import DeviceInfo, Want
from labproof_cli.lab.session import LabSession
from labproof_landscape.remote import RemoteDevice


class BlockingLab:
    def __init__(self, session: LabSession) -> None:
        self._session = session
        session.within = os.environ.get("LABPROOF_LEASE") or None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            self._lab = stack.enter_context(
                self._portal.wrap_async_context_manager(self._session.open())
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def devices(self) -> list[DeviceInfo]:
        return self._portal.call(self._lab.devices)

    @contextmanager
    def lease(self, want: Want, purpose: str) -> Iterator[Any]:
        session = self._session
        leasing = self._lab.lease(session.request([want], purpose), wait=session.wait)
        with self._portal.wrap_async_context_manager(leasing) as lease:
            info = next(device for device in self.devices() if device.name in lease.info.devices)
            if "serial" in info.extensions:
                self._portal.call(lease.console_log, info.name)  # Returns once capture has begun.
            device = (
                session.local.device(info.name)
                if session.local
                else RemoteDevice(lease, info, session.blobs)
            )
            yield _Blocking(device, self._portal)


class _Blocking:
    """An object whose async methods, and those of its extensions, return their results."""

    def __init__(self, target: Any, portal: BlockingPortal) -> None:
        self._target, self._portal = target, portal

    def __repr__(self) -> str:
        return repr(self._target)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._target, name)
        if inspect.iscoroutinefunction(value):
            return lambda *args, **options: self._portal.call(partial(value, *args, **options))
        is_extension = name in getattr(self._target, "extensions", ())
        return _Blocking(value, self._portal) if is_extension else value
