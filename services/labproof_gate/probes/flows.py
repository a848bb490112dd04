"""The flows that a gate probes, each with what the model expects of it on both sides."""

from typing import Literal

from labproof.formats.versioned import Versioned
from labproof.messages import Message
from labproof.twins import Flow

Why = Literal["changed", "asserted", "sampled"]


class Prediction(Message):
    """One flow on one side. Its addresses may differ on the other."""

    flow: Flow
    works: bool
    path: str
    """The model's hops, and how they end."""
    receivers: tuple[str, ...] = ()
    """The devices that answer it, if it works and no unlisted machine does."""


class ChosenFlow(Message):
    title: str
    why: Why
    before: Prediction | None
    """None if the base lacks one of its ends."""
    after: Prediction | None
    may_be_lost: bool = False
    """The model says that the change stops it, and that is intended."""

    def prediction(self, is_head: bool) -> Prediction | None:
        return self.after if is_head else self.before

    def must_work(self, is_head: bool) -> bool:
        is_kept = bool(self.before and self.before.works) and not self.may_be_lost
        return bool((side := self.prediction(is_head)) and side.works) or (is_head and is_kept)


class FlowList(Versioned):
    flows: tuple[ChosenFlow, ...]
    ends: tuple[str, ...] = ()
    """The devices that they start or end at."""
    witnessed: tuple[str, ...] = ()
    """The changed devices that a flow of the head starts or ends at, or beside for a switch."""
    gaps: tuple[str, ...] = ()
    """What changed and cannot be probed. Any prevents a PASS."""
    notes: tuple[str, ...] = ()

    def on(self, is_head: bool) -> list[tuple[int, ChosenFlow, Prediction]]:
        """Those that one side has, each with its place in the list."""
        sides = ((place, each, each.prediction(is_head)) for place, each in enumerate(self.flows))
        return [(place, each, side) for place, each, side in sides if side]
