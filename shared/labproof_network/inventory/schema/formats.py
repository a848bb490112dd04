"""The two formats of a document, and how a record says where they differ.

One set of records serves both. A key that only labproof's format has defaults to what netviz's
format means, so changing a document's `apiVersion` alone changes nothing.
"""

from typing import Annotated, Any, Final, Literal, NamedTuple, TypeVar

ApiVersion = Literal["netviz.dev/v1alpha1", "labproof/v1"]
NETVIZ: Final = "netviz.dev/v1alpha1"
LABPROOF: Final = "labproof/v1"
API_VERSIONS: tuple[ApiVersion, ...] = (NETVIZ, LABPROOF)
NEEDS_LABPROOF = f"that needs 'apiVersion: {LABPROOF}'"

_T = TypeVar("_T")

V1 = Annotated[_T, LABPROOF]
"""A field that only `labproof/v1` has."""


class InNetviz(NamedTuple):
    """Annotates a type of which netviz's format takes less: only what `hint` reads."""

    hint: Any
    required: bool = False


def is_v1(hint: Any) -> bool:
    return LABPROOF in getattr(hint, "__metadata__", ())


def is_required_in_netviz(hint: Any) -> bool:
    notes = getattr(hint, "__metadata__", ())
    return any(isinstance(note, InNetviz) and note.required for note in notes)
