"""Answers questions about the stored gates."""

from dataclasses import dataclass

from labproof.callers import Caller
from labproof.events.origin import matches
from labproof.gates import GateDetail, GatePage, ListedGate, ListGates, ShowGate
from labproof.ports import Store
from labproof_gate.records import GATES, OVERVIEWS, Listing, find, names_of_devices, newer_than

SEARCH_BUDGET = 1000
"""How many rows of the list one call reads. The bus would repeat a call that took long."""
_ROWS_PER_GATE = 100
"""What reading a whole gate counts as. Only one with many devices is ever read."""
_PAGE = 500


@dataclass(frozen=True)
class Archive:
    store: Store

    async def page(self, question: ListGates, caller: Caller) -> GatePage:
        found: list[ListedGate] = []
        after, searched, spent = question.after, 0, 0
        size = _PAGE if question.search or question.verdict else question.limit + 1
        while rows := await OVERVIEWS.page(self.store, after=after, limit=size, reverse=True):
            for position, gate in rows:
                if len(found) == question.limit or spent >= SEARCH_BUDGET:
                    return GatePage(gates=tuple(found), next=after, searched=searched)
                is_wanted, cost = await self._test(gate, question)
                if is_wanted:
                    found.append(ListedGate(**dict(gate), newer=await newer_than(self.store, gate)))
                after, searched, spent = position, searched + 1, spent + cost
        return GatePage(gates=tuple(found), next=None, searched=searched)

    async def show(self, question: ShowGate, caller: Caller) -> GateDetail:
        gate = await find(self.store, question.gate_id)
        page = slice(question.offset, end := question.offset + question.limit)
        return GateDetail(
            **dict(gate.overview),
            **dict(gate.caveats),
            newer=await newer_than(self.store, gate),
            tasks=gate.tasks[page],
            devices=gate.devices[page],
            next=end if end < max(len(gate.tasks), len(gate.devices)) else None,
        )

    async def _test(self, gate: Listing, question: ListGates) -> tuple[bool, int]:
        """Whether the gate is wanted, and what it cost to find out."""
        if question.verdict not in (None, gate.verdict or "undecided"):
            return False, 1
        names = gate.title, gate.change, gate.requested_by, *(gate.device_names or ())
        if matches(question.search, gate.origin, *names):
            return True, 1
        whole = await GATES.get(self.store, gate.gate_id) if gate.device_names is None else None
        if not whole:
            return False, 1
        devices = names_of_devices(whole)
        return matches(question.search, gate.origin, *names, *devices), _ROWS_PER_GATE
