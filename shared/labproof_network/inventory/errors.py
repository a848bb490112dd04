"""Why a file or a document was left out of an inventory."""

from typing import NamedTuple

from .places import Place


class LoadError(NamedTuple):
    """A record, never raised. `alias` is the id that netviz's schema gives to the constraint."""

    place: Place
    problem: str
    alias: str | None

    @property
    def message(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place.path)
        field = "".join(steps).removeprefix(".")
        return f"{field}: {self.problem}" if field else self.problem
