"""Runs that a gate still needs, and that the executor therefore does not prune."""

from labproof.messages import Message
from labproof.tables import Table


class RunHold(Message):
    run_ids: list[str]
    until: int
    """Epoch milliseconds."""
    is_open: bool
    """Until its gate is decided not even an operator prunes them. After that, one can."""


RUN_HOLDS = Table("runs.holds", RunHold)
"""By gate id. The gate writes them, and the executor deletes those that have lapsed."""
