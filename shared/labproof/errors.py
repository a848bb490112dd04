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
