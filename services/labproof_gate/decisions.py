"""Brings people's decisions on runs to the gates of those runs.

The store is the truth. An event only says when to look at it, so no decision is lost with one.
"""

import logging
from contextlib import aclosing, suppress

from labproof.errors import ConflictError, InputError, NotFoundError
from labproof.events import Filter
from labproof.events.gate import GateProgressed
from labproof.events.testrun import VerdictRecorded
from labproof.ports import Change, Gap, Store
from labproof.runs.holds import QUESTIONS, OpenQuestion
from labproof.runs.records import RunInfo, find_run
from labproof.runtime import Ports
from labproof_gate import results
from labproof_gate.decide import can_be_settled, decide
from labproof_gate.records import (
    GATES,
    INDEXED,
    OVERVIEWS,
    Indexed,
    change_to_list,
    changes_to_save,
    newer_than,
)
from labproof_gate.report import announcement_of, write_documents
from labproof_gate.state import Gate, Settled
from labproof_gate.tasks import AuthoredTask

log = logging.getLogger(__name__)

_PAGE = 500


async def take_in_decisions(store: Store, gate: Gate) -> tuple[Gate, list[Change]]:
    """A decided gate as the decisions so far leave it, and the changes that watch for more.

    Those conflict if anyone has decided since.
    """
    changes: list[Change] = []
    for task, seal in await _left_to_a_person(store, gate):
        with suppress(NotFoundError):  # It was pruned, so nobody can decide on it any more.
            run, unchanged = await find_run(store, task.id)
            if run.seal != seal or not run.document:  # Another run has taken the id since.
                continue
            if run.decisions and run.document != task.result:
                gate = decide(gate, await _settled(store, gate, task, run))
            changes += [unchanged, _question(gate, task, run.document)]
    return gate, changes


async def _left_to_a_person(store: Store, gate: Gate) -> list[tuple[AuthoredTask, str | None]]:
    """The runs that have a HUMAN_REVIEW, each with the seal of its evidence."""
    found = []
    for task in gate.tasks:
        if not (isinstance(task, AuthoredTask) and task.result and can_be_settled(gate, task)):
            continue
        if task.verdict != "PASS" or task.decisions:
            verdict = await results.read_verdict(task.result, store)
            if any(result.operator == "HUMAN_REVIEW" for result in verdict.results()):
                found.append((task, verdict.seal))
    return found


async def _settled(store: Store, gate: Gate, task: AuthoredTask, run: RunInfo) -> Settled:
    assert run.document and run.decisions
    ended = await results.of_run(task, run.document, store)
    newer = await newer_than(store, gate)
    return Settled(task.id, ended.verdict, ended.reason, run.document, run.decisions, newer)


def _question(gate: Gate, task: AuthoredTask, result: str) -> Change:
    question = OpenQuestion(gate_id=gate.gate_id, requested_at=gate.requested_at, result=result)
    return QUESTIONS.put(task.id, question)


class DecisionWatcher:
    """Every replica has one. The first to commit a decision announces it."""

    def __init__(self, ports: Ports) -> None:
        self._ports, self._store = ports, ports.store

    async def follow(self) -> None:
        """Until events are lost. It is then started again, and catches up."""
        bus = self._ports.bus
        extent = await bus.extent()
        await self.catch_up()
        wanted = Filter(VerdictRecorded.event_type, VerdictRecorded.domain)
        async with aclosing(bus.follow(wanted, extent.last, extent.stream)) as events:
            async for event in events:
                if isinstance(event, Gap):
                    return
                run_id = str(event.payload.get("run_id"))
                if event.payload.get("decisions") and (
                    question := await QUESTIONS.get(self._store, run_id)
                ):
                    await self._look_at(run_id, question)

    async def catch_up(self) -> None:
        await self._index_released_gates()
        async for run_id, question in QUESTIONS.items(self._store):
            await self._look_at(run_id, question)

    async def _look_at(self, run_id: str, question: OpenQuestion) -> None:
        try:
            run = (await find_run(self._store, run_id)).run
        except NotFoundError:
            await self._store.commit(QUESTIONS.delete(run_id))
            return
        while run.document != question.result:
            try:
                await self._decide_anew(question.gate_id)
            except ConflictError:
                continue
            except InputError as error:  # One damaged gate must not hold up the others.
                log.error("the gate %s cannot be decided anew: %s", question.gate_id, error)
            return

    async def _decide_anew(self, gate_id: str) -> None:
        before, unchanged = await GATES.watch(self._store, gate_id)
        if not before:
            return
        gate, questions = await take_in_decisions(self._store, before)
        if not (moved := gate.moved_since(before)):
            return
        gate = gate.but(revision=gate.revision + 1)
        gate = gate.but(documents=await write_documents(gate, self._store))
        about = gate.model_dump(include={"gate_id", "change", "phase"})
        news = [GateProgressed(**about, task=task) for task in moved.values()]
        events = (
            self._ports.envelope(payload, correlation_id=gate.correlation_id)
            for payload in (*news, announcement_of(gate))
        )
        await self._ports.commit(unchanged, *questions, *changes_to_save(gate), *events)

    async def _index_released_gates(self) -> None:
        """The first release recorded neither a gate's questions nor, for the list, its devices."""
        done = await INDEXED.get(self._store, OVERVIEWS.name) or Indexed()
        while page := await OVERVIEWS.page(self._store, after=done.position, limit=_PAGE):
            for _, listing in page:
                if listing.verdict and listing.device_names is None:
                    with suppress(ConflictError, InputError):
                        await self._index(listing.gate_id)
            done = Indexed(position=page[-1][0])
            await self._store.commit(INDEXED.put(OVERVIEWS.name, done))

    async def _index(self, gate_id: str) -> None:
        gate, unchanged = await GATES.watch(self._store, gate_id)
        if gate:
            asked = await _left_to_a_person(self._store, gate)
            questions = [_question(gate, task, task.result or "") for task, _ in asked]
            await self._store.commit(unchanged, change_to_list(gate), *questions)
