"""Runs that a gate still needs, and that the executor therefore does not prune."""

from labproof.messages import Message
from labproof.tables import Table


class RunHold(Message):
    run_ids: list[str]
    until: int
    """Epoch milliseconds."""
    is_open: bool
    """Until its gate is decided not even an operator prunes them. After that, one can."""


class OpenQuestion(Message):
    """A run of a decided gate on which a person may decide, or decide anew."""

    gate_id: str
    requested_at: int
    result: str
    """The verdict.json that the gate has taken in."""


RUN_HOLDS = Table("runs.holds", RunHold)
"""By gate id. The gate writes them, and the executor deletes those that have lapsed."""
QUESTIONS = Table("gates.questions", OpenQuestion)
"""By the id of the run."""
