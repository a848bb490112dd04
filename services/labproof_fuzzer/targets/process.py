"""A running target: a child process that speaks the protocol on its standard streams."""

import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import orjson
from pydantic import ValidationError

from labproof.errors import InputError
from labproof.events.fuzz import Settings
from labproof.formats.models import explain
from labproof_fuzzer.protocol import PROTOCOL, Description, Event, upgrade_events
from labproof_fuzzer.targets.restrictions import restricted

_START_SECONDS = 60
_OPS_PER_TIMEOUT = 2000
"""A long calm must not be taken for a hang."""
_MAX_ANSWER_BYTES = 64 * 1024 * 1024
_LAST_WORDS_BYTES = 1500


class TargetLost(Exception):
    """The target gave no answer, and is started afresh for the next episode."""

    def __init__(self, invariant: str, problem: str) -> None:
        super().__init__(problem)
        self.invariant = invariant
        self.events: list[Event] = []
        """Those that it had written by then."""


class Target:
    def __init__(self, command: Sequence[str], timeout: float = 5) -> None:
        self._command, self._timeout = command, timeout
        self._child: _Child | None = None
        self.declared = self.description = self._start()

    @classmethod
    def of_campaign(cls, command: Sequence[str], settings: Settings) -> Self:
        """Its `description` has only what the campaign may use, of all that is `declared`."""
        target = cls(command, settings.timeout)
        try:
            target.description = restricted(target.declared, settings)
        except InputError:
            target.stop()
            raise
        return target

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def run(self, episode: dict[str, Any]) -> list[Event]:
        if self._child is None:
            self._start()
        assert self._child
        timeout = self._timeout * (1 + len(episode["ops"]) // _OPS_PER_TIMEOUT)
        try:
            line = self._child.exchange(orjson.dumps(episode) + b"\n", timeout)
        except TargetLost as loss:
            loss.events = self._events_in(self._child.unread.rstrip(b", ") + b"]") or []
            self.stop()
            raise
        if (events := self._events_in(line)) is not None:
            return events
        raise self.broke_protocol(f"its answer is not a JSON list of events: {_excerpt(line)}")

    def stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    def broke_protocol(self, problem: str) -> InputError:
        return InputError(f"the target {self._name} does not follow the protocol: {problem}")

    def failed(self, text: str) -> InputError:
        return InputError(f"the target {self._name} failed, and not its library: {text}")

    def _events_in(self, line: bytes | bytearray) -> list[Event] | None:
        with suppress(orjson.JSONDecodeError):
            if isinstance(events := orjson.loads(line), list):
                if self.description.protocol == 1:
                    upgrade_events(events)
                return events
        return None

    @property
    def _name(self) -> str:
        return repr(shlex.join(self._command))

    def _start(self) -> Description:
        try:
            self._child = _Child(self._command)
            return self._read_description(self._child.exchange(b"", _START_SECONDS))
        except OSError as error:
            raise InputError(f"the target {self._name} cannot be run: {error.strerror}") from None
        except TargetLost as error:
            self.stop()
            raise InputError(f"the target {self._name} did not describe itself: {error}") from None
        except BaseException:
            self.stop()
            raise

    def _read_description(self, line: bytes) -> Description:
        try:
            description = Description.model_validate_json(line)
        except ValidationError as error:
            problem = f"its first line, {_excerpt(line)}, is no description: {explain(error)}"
            raise self.broke_protocol(problem) from None
        if not 1 <= description.protocol <= PROTOCOL:
            raise InputError(
                f"the target {self._name} speaks protocol {description.protocol}, and this "
                f"labproof speaks 1 to {PROTOCOL}; upgrade labproof"
            )
        return description


class _Child:
    def __init__(self, command: Sequence[str]) -> None:
        self._errors = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={k: v for k, v in os.environ.items() if not k.startswith("LABPROOF_")},
            process_group=0,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self.unread = bytearray()

    def exchange(self, question: bytes, timeout: float) -> bytes:
        """Write, then read one line, both within the timeout."""
        deadline = time.monotonic() + timeout
        try:
            self._write(question, deadline)
            line = self._read_line(deadline)
        except TimeoutError:
            raise TargetLost("hang", f"it gave no answer within {timeout:g} s") from None
        except (BrokenPipeError, EOFError):
            raise TargetLost("death", self._obituary()) from None
        if self._errors.seek(0, os.SEEK_END):
            self._errors.truncate(0)
        return line

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for stream in (self._input, self._output, self._errors):
            stream.close()

    def _write(self, data: bytes, deadline: float) -> None:
        while data := data[self._input.write(data) or 0 :]:
            _wait(self._input.fileno(), select.POLLOUT, deadline)

    def _read_line(self, deadline: float) -> bytes:
        searched = 0
        while (end := self.unread.find(b"\n", searched)) < 0:
            if (searched := len(self.unread)) > _MAX_ANSWER_BYTES:
                raise TargetLost("hang", "its answer does not end")
            _wait(self._output.fileno(), select.POLLIN, deadline)
            if not (chunk := self._output.read(65536)):
                raise EOFError
            self.unread += chunk
        line = bytes(self.unread[:end])
        del self.unread[: end + 1]
        return line

    def _obituary(self) -> str:
        try:
            status = self._process.wait(2)
            end = f"it exited with status {status}"
            if status < 0:
                end = f"it was killed by signal {-status} ({signal.strsignal(-status)})"
        except subprocess.TimeoutExpired:
            end = "it closed its standard input or output"
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
        return f"{end}\n{self._errors.read().decode(errors='replace')}".strip()


def _wait(descriptor: int, event: int, deadline: float) -> None:
    poller = select.poll()
    poller.register(descriptor, event)
    if not poller.poll(max(0, deadline - time.monotonic()) * 1000):
        raise TimeoutError


def _excerpt(line: bytes) -> str:
    return repr(line[:120].decode(errors="replace"))
