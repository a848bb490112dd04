"""The flows that a gate probes, each with what the model expects of it on both sides."""

from typing import Literal

from pydantic import Field

from labproof.formats.versioned import Versioned
from labproof.messages import Message
from labproof.twins import Flow

Why = Literal["changed", "asserted", "aimed", "sampled"]


class Prediction(Message):
    """One flow on one side. Its addresses may differ on the other."""

    flow: Flow
    works: bool
    path: str
    """The model's hops, and how they end."""
    receivers: tuple[str, ...] = ()
    """The devices that answer it, if it works and no unlisted machine does."""
    is_accepted: bool = False
    """It works, and ends at a declared TCP service. A reset is then no answer."""
    stopped_by: tuple[str, ...] = ()
    """The devices whose rules or routes stop it, if nothing else does."""


class ChosenFlow(Message):
    title: str
    why: Why
    before: Prediction | None
    """None if the base lacks one of its ends."""
    after: Prediction | None
    may_be_lost: bool = False
    """The model says that the change stops it, and that is intended."""
    keeps_service: bool = False
    """A declared TCP service takes it in the base, and the head declares that service too."""

    def prediction(self, is_head: bool) -> Prediction | None:
        return self.after if is_head else self.before

    def must_work(self, is_head: bool) -> bool:
        is_kept = bool(self.before and self.before.works) and not self.may_be_lost
        return bool((side := self.prediction(is_head)) and side.works) or (is_head and is_kept)

    def must_be_accepted(self, is_head: bool) -> bool:
        side = self.prediction(is_head)
        return (is_head and self.keeps_service) or bool(side and side.is_accepted)


class FlowList(Versioned):
    flows: tuple[ChosenFlow, ...]
    devices: tuple[str, ...] = ()
    """Those that a twin must have: on the flows' paths, or affected by the change."""
    witnessed: tuple[str, ...] = ()
    """The changed devices that a flow of the head starts or ends at, or beside for a switch."""
    unused: dict[str, dict[str, str]] = Field(default_factory=dict)
    """By changed device and field, an edited rule, route or service that no flow uses."""
    gaps: tuple[str, ...] = ()
    """What changed and cannot be probed. Any prevents a PASS."""
    notes: tuple[str, ...] = ()

    def on(self, is_head: bool) -> list[tuple[int, ChosenFlow, Prediction]]:
        """Those that one side has, each with its place in the list."""
        sides = ((place, each, each.prediction(is_head)) for place, each in enumerate(self.flows))
        return [(place, each, side) for place, each, side in sides if side]
