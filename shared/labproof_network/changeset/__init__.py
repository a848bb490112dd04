"""What differs between two inventories, in elements and fields rather than in lines."""

from labproof_network.changeset.compare import compare
from labproof_network.changeset.edits import Edit, edits_of
from labproof_network.changeset.model import (
    ABSENT,
    Action,
    Change,
    Changeset,
    Field,
    address_of,
)
from labproof_network.changeset.state import State

__all__ = [
    "ABSENT",
    "Action",
    "Change",
    "Changeset",
    "Edit",
    "Field",
    "State",
    "address_of",
    "compare",
    "edits_of",
]
