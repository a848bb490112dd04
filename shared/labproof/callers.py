"""Who asks a service for something."""

from labproof import roles
from labproof.errors import DeniedError
from labproof.messages import Message


class Caller(Message):
    """A role, and the name of the token if a named one was used. Both have been checked."""

    role: str
    name: str | None = None

    def __str__(self) -> str:
        """What a record says of who acted. No token can have the name of a role."""
        return self.name or self.role

    def require_owner(self, requested_by: str | None, what: str) -> None:
        """A pipeline controls only its own work. Those without a name count as one pipeline."""
        if self.role == roles.PIPELINE and self.name != requested_by:
            owner = requested_by or "someone without a named token"
            raise DeniedError(
                f"{what} was asked for by {owner}, and a pipeline may stop only its own work; "
                "ask an operator"
            )
