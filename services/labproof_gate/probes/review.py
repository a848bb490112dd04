"""What a review that passed has warned of."""

import json
from dataclasses import dataclass
from typing import Any, Self

from labproof.events.review import ReviewCompleted
from labproof.ports import Blobs
from labproof_network.forwarding.dataplane import Endpoint

_LOSS_RULES = ("LP001", "LP002", "LP007", "LP008")
_NOT_ANALYSED = "LP011"


@dataclass(frozen=True)
class Warnings:
    """A finding that is silenced is not among them, so it excuses nothing."""

    between: tuple[tuple[frozenset[str], frozenset[str]], ...] = ()
    """The two sides of each loss, which do not say in which direction flows are lost."""
    cut_off: frozenset[str] = frozenset()
    is_unanalysed: bool = False
    """The change has an edit whose effect on traffic the model does not know."""
    is_beyond_twin: bool = False
    """That is for want of something that the inventory lacks, and so a twin too."""

    @classmethod
    def read(cls, sarif: dict[str, Any]) -> Self:
        results = [result for run in sarif["runs"] for result in run["results"]]
        losses = [each["properties"] for each in results if each["ruleId"] in _LOSS_RULES]
        flows = (each["flow"] for each in losses if "flow" in each)
        return cls(
            tuple((frozenset(flow["senders"]), frozenset(flow["receivers"])) for flow in flows),
            frozenset(name for each in losses for name in each.get("cutOff", ())),
            any(each["ruleId"] == _NOT_ANALYSED for each in results),
            any(each.get("properties", {}).get("beyondInventory") for each in results),
        )

    @classmethod
    async def of_review(cls, digest: str, blobs: Blobs) -> Self:
        [data] = await blobs.get_blobs([digest])
        [data] = await blobs.get_blobs([ReviewCompleted.model_validate_json(data).new_findings])
        return cls.read(json.loads(data))

    def name_loss(self, source: Endpoint, target: Endpoint) -> bool:
        a, b = source.name, target.name
        return not self.cut_off.isdisjoint((a, b)) or any(
            (a in x and b in y) or (a in y and b in x) for x, y in self.between
        )
