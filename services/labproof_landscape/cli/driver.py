"""Runs commands and pushes configuration in a session that is kept between them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from labproof.errors import InputError
from labproof.platforms.command_lines import CommandLine
from labproof_landscape.capabilities import CommandRunner
from labproof_landscape.cli.difference import difference, without_secrets
from labproof_landscape.cli.lines import numbered_lines
from labproof_landscape.cli.session import Reply, Session
from labproof_landscape.cli.terminal import Terminal
from labproof_landscape.declaration.credentials import Keyring
from labproof_landscape.errors import DeviceError, DeviceTimeoutError, UnreachableError
from labproof_landscape.masking import Masker
from labproof_landscape.results import OutputBuffer, Result

REJECTED = 1


@dataclass
class CliDriver(CommandRunner):
    """A command starts in the privileged mode, wherever the one before it ended."""

    title: str
    command_line: CommandLine
    open_terminal: Callable[[str | None], Awaitable[Terminal]]
    credentials: Keyring
    masker: Masker
    start_command: str | None = None
    _session: Session | None = None
    _credential: str | None = None
    _typing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run_cmd(
        self,
        command: str | Sequence[str],
        *,
        timeout: float = 60,
        stdin: bytes = b"",
        credential: str | None = None,
        into: Result | None = None,
    ) -> Result:
        """Type each line, up to the first that is rejected. A line may answer a question."""
        if stdin:
            raise InputError(f"the command line of {self.title} takes no stdin; add lines instead")
        text = command if isinstance(command, str) else " ".join(command)
        lines = numbered_lines(text, self.command_line)
        result = into or Result(self.masker)
        async with self._logged_in(timeout, credential, result) as session:
            try:
                for line in lines.values():
                    reply = await session.enter(line)
                    result.out.add(_encoded(reply.text))
                    if reply.rejected or not reply.understood:
                        break
            finally:
                if session.entered:
                    result.out.add(_encoded(session.unfinished))
            self._refuse_question(session)
        result.exit_code = self._exit_code(reply)
        result.from_console |= reply.rejected
        return result

    async def configure(
        self, text: str, *, timeout: float, credential: str | None, into: Result
    ) -> Result:
        """`stdout` is the difference that it made, and `stderr` what the device said."""
        lines = numbered_lines(text, self.command_line)
        async with self._logged_in(timeout, credential, into) as session:
            before = await self._configuration(session)
            said = await session.enter(self.command_line.configure)
            if session.prompt.wait != "configuration":
                raise self._refusal(self.command_line.configure, said, session)
            last = await self._push(session, lines, into.err)
            await session.leave_configuration()
            _add_without_secrets(into.out, difference(before, await self._configuration(session)))
        into.exit_code = self._exit_code(last)
        return into

    @property
    def is_busy(self) -> bool:
        return self._typing.locked()

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.terminal.close()

    async def _push(self, session: Session, lines: dict[int, str], said: OutputBuffer) -> Reply:
        """Gives the reply that decides the result."""
        places = {f"line {number}": line for number, line in lines.items()}
        for place, line in (places | {line: line for line in self.command_line.commit}).items():
            if session.prompt.wait in ("user", "privileged") and line.strip() not in ("", "end"):
                said.add(f"{place} was not sent: configuration mode had ended\n".encode())
                return Reply("", rejected=True)
            if session.prompt.wait in ("user", "privileged"):
                continue
            reply = await session.enter(line)
            if reply.text.strip():
                _add_without_secrets(said, f"{place}: {reply.text.strip()}\n")
            if reply.rejected or not reply.understood:
                return reply
        self._refuse_question(session)
        return Reply(reply.text, rejected=self.command_line.committed not in reply.text)

    def _exit_code(self, reply: Reply) -> int:
        if not reply.understood:
            raise DeviceError(
                f"{self.title} said {self._last_words(reply.text)!r}, which may be a refusal, so "
                "no more lines were sent"
            )
        return REJECTED if reply.rejected else 0

    async def _configuration(self, session: Session) -> str:
        reply = await session.enter(self.command_line.show_configuration)
        if reply.rejected or not reply.text.strip():
            raise self._refusal(self.command_line.show_configuration, reply, session)
        return reply.text

    def _refusal(self, command: str, reply: Reply, session: Session) -> DeviceError:
        hint = "; give the credential an `enable` password" * (session.prompt.wait == "user")
        said = self._last_words(reply.text)
        return DeviceError(f"{self.title} refuses {command!r}, saying {said!r}{hint}")

    def _refuse_question(self, session: Session) -> None:
        if session.prompt.wait in ("question", "password"):
            raise DeviceError(
                f"{self.title} asks {self._last_words(session.prompt.text)!r}, and was not "
                "answered; put the answer on the next line"
            )

    def _last_words(self, text: str) -> str:
        return without_secrets(self.masker.mask_text(text[-4096:])).strip()[-120:]

    @asynccontextmanager
    async def _logged_in(
        self, timeout: float, credential: str | None, result: Result
    ) -> AsyncIterator[Session]:
        """A session in which anything goes wrong is ended, since its state is not known."""
        session, began = None, False
        try:
            async with asyncio.timeout(timeout), self._typing:
                try:
                    if not (session := await self._kept_session(credential)):
                        terminal = await self.open_terminal(credential)
                        session = self._session = Session(terminal, self.command_line, self.title)
                        await session.begin(self.start_command, self._enable_password(credential))
                    began, result.from_console = True, session.terminal.is_console
                    yield session
                except BaseException:
                    result.out.incomplete |= began
                    if session and began:
                        session.terminal.interrupt()
                    self.close()
                    raise
        except TimeoutError:
            raise self._timed_out(timeout, session, began) from None

    async def _kept_session(self, credential: str | None) -> Session | None:
        session = self._session
        is_usable = session and credential == self._credential and session.prompt.wait != "shell"
        if session and is_usable and await session.terminal.resume():
            await session.leave_configuration()
            return session
        self.close()
        self._credential = credential
        return None

    def _enable_password(self, credential: str | None) -> str | None:
        chosen = [self.credentials.choose(credential)] if credential else self.credentials.all()
        return next((each.enable for each in chosen if each.enable), None)

    def _timed_out(self, timeout: float, session: Session | None, began: bool) -> DeviceError:
        if session is None:
            return UnreachableError(f"{self.title} gave no command line in {timeout:g} s")
        last = f"it last printed {self._last_words(session.unfinished)!r}"
        if not began:
            return DeviceError(
                f"{self.title} showed no prompt in {timeout:g} s; {last}; check its platform"
            )
        fate = "it was sent Ctrl-C, but may still run" if session.entered else "a line had no echo"
        return DeviceTimeoutError(
            f"the command on {self.title} timed out after {timeout:g} s; {fate}; {last}"
        )


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _add_without_secrets(stream: OutputBuffer, text: str) -> None:
    safe = without_secrets(text)
    stream.add_masked(_encoded(safe), had_secret=safe != text)
