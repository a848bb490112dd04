"""The failures that labproof explains to its user. Any other exception is a bug."""


class LabproofError(Exception):
    """The message says what is wrong, where, and what to do next."""

    exit_code = 2


class InputError(LabproofError):
    """A file, argument or request cannot be used; trying it again will not help."""


class NotFoundError(InputError):
    """No run, device or file has that name."""


class DeniedError(LabproofError):
    """The caller's role or lease does not allow this."""


class UnavailableError(LabproofError):
    """A server, service or device did not answer; a later try may work."""


class NoAnswerError(UnavailableError):
    """A message or its reply did not get through the bus. It may still have been acted on."""


class ConflictError(LabproofError):
    """A record changed after it was read, so the commit wrote nothing."""


class FencedError(LabproofError):
    """The writer's claim has expired or passed to another, so the commit wrote nothing."""


class SourceError(InputError):
    """A problem at a place in a file. Lines and columns count from 1."""

    def __init__(
        self, source: str, problem: str, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(source, problem, line, column)
        self.source, self.problem, self.line, self.column = source, problem, line, column

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place}: {self.problem}"


_KINDS: dict[str, type[LabproofError]] = {
    "not-found": NotFoundError,
    "input": InputError,
    "denied": DeniedError,
    "no-answer": NoAnswerError,
    "unavailable": UnavailableError,
}


def kind_of(error: LabproofError) -> str:
    """The name under which an error crosses the bus."""
    return next((kind for kind, cls in _KINDS.items() if isinstance(error, cls)), "failed")


def error_of(kind: str, message: str) -> LabproofError:
    return _KINDS.get(kind, LabproofError)(message)
