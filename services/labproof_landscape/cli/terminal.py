"""What a command line is typed on."""

from typing import Protocol


class Terminal(Protocol):
    is_console: bool
    """Others may type on a console, and it outlives its sessions."""

    async def resume(self) -> bool:
        """Whether the last command's login is still there. Later output is dropped."""

    async def read(self) -> bytes:
        """Wait for output. Raise `LinkLostError` if it has closed, or has lost some."""

    async def write(self, keys: bytes) -> None: ...

    def close(self) -> None:
        """Let go of it."""

    def interrupt(self) -> None:
        """Press Ctrl-C, if it is still there."""
