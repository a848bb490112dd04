"""Typed request and reply over the bus."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

from pydantic import ValidationError

from labproof.errors import DeniedError, InputError, NoAnswerError
from labproof.formats.models import explain
from labproof.messages import Message
from labproof.ports import UserBus

CHUNK_BYTES = 512 * 1024
"""How many bytes fit in one question or answer, once base64 has swollen them."""

Q = TypeVar("Q", bound=Message)
A = TypeVar("A", bound=Message)
T = TypeVar("T")


@dataclass(frozen=True)
class Call(Generic[Q, A]):
    """A question that a service answers. Asking twice must be as good as asking once."""

    name: str
    question: type[Q]
    answer: type[A]
    callers: frozenset[str]

    def at(self, address: str) -> Self:
        """The same call, served by one replica in particular."""
        return replace(self, name=f"{self.name}.{address}")

    async def __call__(
        self, bus: UserBus, question: Q, *, timeout: float = 10, patience: float = 30
    ) -> A:
        """Ask, and while no answer comes, ask again for `patience` seconds."""
        data = question.encode()
        answer = await patiently(lambda: bus.request(self.name, data, timeout), patience)
        return self.answer.model_validate_json(answer)

    def admit(self, role: str, data: bytes) -> Q:
        if role not in self.callers:
            allowed = ", ".join(sorted(self.callers))
            raise DeniedError(f"the {role} role may not call {self.name}; these may: {allowed}")
        try:
            return self.question.model_validate_json(data)
        except ValidationError as error:
            raise InputError(f"bad question for {self.name}: {explain(error)}") from None


async def patiently(attempt: Callable[[], Awaitable[T]], patience: float) -> T:
    """Repeat what got no answer, for `patience` seconds from the first failure."""
    deadline, pause = None, 0.05
    while True:
        try:
            return await attempt()
        except NoAnswerError:
            deadline = deadline or time.monotonic() + patience
            if time.monotonic() + pause > deadline:
                raise
        await asyncio.sleep(pause)
        pause = min(pause * 2, 1)
