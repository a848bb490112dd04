"""The losses that a review which passed has told of."""

import re
from dataclasses import dataclass
from typing import Any, Self

from labproof_network.forwarding.dataplane import Endpoint

_LOSS_RULES = re.compile(r"\bLP00[1278]\b")


@dataclass(frozen=True)
class WarnedLosses:
    between: tuple[tuple[frozenset[str], frozenset[str]], ...] = ()
    """The two sides of each finding, which do not say in which direction flows are lost."""
    cut_off: frozenset[str] = frozenset()
    is_silenced: bool = False
    """The change itself silences a report of lost traffic, so no finding names the ends."""

    @classmethod
    def read(cls, sarif: dict[str, Any]) -> Self:
        results = [result for run in sarif["runs"] for result in run["results"]]
        losses = [each["properties"] for each in results if _LOSS_RULES.match(each["ruleId"])]
        flows = (each["flow"] for each in losses if "flow" in each)
        hidden = (each["message"]["text"] for each in results if each["ruleId"] == "LP004")
        return cls(
            tuple((frozenset(flow["senders"]), frozenset(flow["receivers"])) for flow in flows),
            frozenset(name for each in losses for name in each.get("cutOff", ())),
            any(map(_LOSS_RULES.search, hidden)),
        )

    def include(self, source: Endpoint, target: Endpoint) -> bool:
        a, b = _name(source), _name(target)
        return (
            self.is_silenced
            or not self.cut_off.isdisjoint((a, b))
            or any((a in x and b in y) or (a in y and b in x) for x, y in self.between)
        )


def _name(endpoint: Endpoint) -> str:
    """As a finding lists it."""
    return str(endpoint.prefix or (endpoint.node.name if endpoint.node else "outside"))
