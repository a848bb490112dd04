"""The twin of an inventory on this machine: the one that `twin up` keeps, or one for a call."""

import asyncio
import errno
import os
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError
from labproof.ids import digest_of
from labproof.twins import TwinReport
from labproof_landscape.twin import protocol
from labproof_landscape.twin.blueprint import Blueprint
from labproof_landscape.twin.keeper import is_own_user
from labproof_landscape.twin.launcher import python_module
from labproof_landscape.twin.machine import PATH, TwinError, check_machine
from labproof_landscape.twin.twin import Twin, ask


class KeptTwin:
    """There is at most one for each user and inventory path."""

    def __init__(self, inventory: Path) -> None:
        check_machine()
        place = digest_of(os.fsencode(inventory.resolve()))[:32]
        self._address = f"\0labproof-twin/{os.geteuid()}/{place}"

    @property
    def is_up(self) -> bool:
        try:
            self._connect().close()
        except ConnectionError:
            return False
        return True

    async def attach(self) -> Twin | None:
        if not self.is_up:
            return None
        build = await ask(self._connect, protocol.Describe(), protocol.Build)
        return Twin(self._connect, build.blueprint, TwinReport.model_validate_json(build.report))

    async def start(self, blueprint: Blueprint, report: TwinReport) -> Twin:
        """It outlives this process, unless building it fails."""
        with socket.socket(socket.AF_UNIX) as listener:
            try:
                listener.bind(self._address)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                raise InputError("another command is bringing this twin up") from None
            listener.listen(128)
            keeper = subprocess.Popen(
                python_module(f"{__package__}.keeper"),
                stdin=listener.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": PATH},
                cwd="/",
                start_new_session=True,
            )
        twin = Twin(self._connect, blueprint, report)
        try:
            await twin.build()
        except BaseException:
            keeper.kill()
            keeper.wait()
            raise
        return twin

    async def stop(self) -> None:
        while self.is_up:
            with suppress(TwinError):
                await ask(self._connect, protocol.Stop(), type(None))
            await asyncio.sleep(0.02)

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self._address)
            if not is_own_user(connection):
                raise InputError("another user has taken the name of this twin's socket")
        except BaseException:
            connection.close()
            raise
        return connection
