"""The files, clock and dice of a PySyncObj node.

Importing this module rewires the library, so only a target's own process does.
"""

import io
import logging
from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from pysyncobj import journal, serializer, syncobj


class Machine:
    """What outlives a node's process."""

    def __init__(self, random: Callable[[], float]) -> None:
        self.random = random
        self.clock = 0.0
        self.journal = bytearray()
        self.meta: dict[str, Any] = {}
        self.dumps: dict[str, bytes] = {}


running: ContextVar[Machine] = ContextVar("running")


class _JournalFile:
    def __init__(self, name: str, defaultContent: bytes) -> None:
        self._data = running.get().journal
        if not self._data:
            self._data += defaultContent

    def write(self, offset: int, values: bytes) -> None:
        self._data[offset : offset + len(values)] = values

    def read(self, offset: int, size: int) -> bytes:
        return bytes(self._data[offset : offset + size])


class _MetaFile:
    def __init__(self, name: str) -> None:
        self._machine = running.get()

    def getMeta(self) -> dict[str, Any]:
        return dict(self._machine.meta)

    def storeMeta(self, meta: dict[str, Any]) -> None:
        self._machine.meta = dict(meta)


class _DumpFile(io.BytesIO):
    def __init__(self, name: str, mode: str) -> None:
        self._dumps, self._name = running.get().dumps, name
        super().__init__(self._dumps[name] if mode == "rb" else b"")

    def write(self, data: Any) -> int:
        written = super().write(data)
        self._dumps[self._name] = self.getvalue()
        return written


def _rename(old: str, new: str) -> None:
    dumps = running.get().dumps
    dumps[new] = dumps.pop(old)


journal.ResizableFile = _JournalFile
journal.MetaStorer = _MetaFile
serializer.open = _DumpFile
serializer.atomicReplace = _rename
syncobj.os = SimpleNamespace(path=SimpleNamespace(isfile=lambda name: name in running.get().dumps))
syncobj.monotonicTime = lambda: running.get().clock
syncobj.random = SimpleNamespace(random=lambda: running.get().random())
syncobj.createPoller = lambda kind: SimpleNamespace(poll=lambda timeout: None)
syncobj.PIPE_NOTIFIER_ENABLED = False
logging.disable()
