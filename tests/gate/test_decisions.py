"""A person's decision on a run reaches its gate."""

import json
from xml.etree import ElementTree

import pytest

from labproof import gates
from labproof.errors import InputError
from labproof.events.gate import GateDecided, task_id
from labproof.lab import Lab
from labproof.ports import Put
from labproof.runs import calls
from labproof.runs.holds import QUESTIONS
from labproof.runs.records import find_run
from labproof_gate import runner
from labproof_gate.records import GATES, INDEXED, OVERVIEWS
from tests.gate.projects import ASKS_A_PERSON, plan
from tests.gate.services import Services
from tests.support.waiting import eventually

RELEASED_LISTING = (
    *("gate_id", "title", "change", "correlation_id", "requested_at", "deadline", "decided_at"),
    *("phase", "note", "stop", "verdict", "reason", "review_id", "documents"),
)


@pytest.fixture
async def services(embedded):
    return await Services(embedded).start()


async def partial_gate(services, **fields):
    request = await services.request(**{"plans": [ASKS_A_PERSON]} | fields)
    assert (await services.ask(request)).verdict == "PARTIAL"
    return request.gate_id


async def announced(services, gate_id, revision):
    async def found():
        events = await services.backend.events(GateDecided.event_type)
        wanted = {"gate_id": gate_id, "revision": revision}
        return [event for event in events if wanted.items() <= event.payload.items()]

    [event] = await eventually(found)
    assert event.correlation_id == (await services.show(gate_id)).correlation_id
    return event.read(GateDecided)


async def test_each_decision_is_announced_and_written_into_the_documents(backend):
    services = await Services(backend).start()
    gate_id = await partial_gate(services, plans=[ASKS_A_PERSON, ASKS_A_PERSON])
    first, second = (task_id(gate_id, "plan", number) for number in (1, 2))
    assert first in await services.text((await services.show(gate_id)).documents.comment)
    assert await Lab(services.bus).leases() == []

    await services.settle(first, note="the LED is <green> @all")
    assert (await announced(services, gate_id, 1)).verdict == "PARTIAL"
    await services.settle(second)
    decided = await announced(services, gate_id, 2)
    assert (decided.verdict, decided.reason) == ("PASS", "the review and 2 plans passed")
    assert (await services.show(gate_id)).documents.summary == decided.summary
    [decision] = (await services.summary(decided)).plans[0].decisions
    assert (decision.by, decision.note) == ("on-call", "the LED is <green> @all")
    comment = await services.text(decided.comment)
    assert "accepted by on-call: the LED is &lt;" in comment
    assert "@all" not in comment and "must decide" not in comment
    junit = ElementTree.fromstring(await services.text(decided.junit))
    assert (junit.get("errors"), junit.get("failures")) == ("0", "0")
    names = [case.get("name") for case in junit.iter("testcase")]
    assert "STEP-1:1 accepted by on-call: the LED is <green> @all" in names

    await services.settle(first, accepted=False, note="it was amber")
    decided = await announced(services, gate_id, 3)
    assert decided.verdict == "FAIL" and "rejected by on-call: it was amber" in decided.reason
    assert "green" not in await services.text(decided.comment)
    listed = await gates.LIST_GATES(services.bus, gates.ListGates(verdict="FAIL"))
    assert [gate.gate_id for gate in listed.gates] == [gate_id]


async def test_a_decision_made_while_the_service_is_down_is_taken_in_once(servers):
    services = await Services(servers).start()
    gate_id = await partial_gate(services)
    await services.gate.abort()
    await services.settle(task_id(gate_id, "plan"))
    for _ in range(2):
        await services.start_gate()
    assert (await announced(services, gate_id, 1)).verdict == "PASS"
    await services.settle(task_id(gate_id, "plan"), accepted=False)
    assert (await announced(services, gate_id, 2)).verdict == "FAIL"
    assert len(await servers.events(GateDecided.event_type)) == 3


async def test_a_rejection_outlasts_a_prune_until_its_gate_has_taken_it_in(services):
    gate_id = await partial_gate(services)
    run_id, everything = task_id(gate_id, "plan"), calls.Prune(before="9")
    await services.settle(run_id)
    assert (await announced(services, gate_id, 1)).verdict == "PASS"
    await services.gate.stop()
    await services.settle(run_id, accepted=False)
    assert run_id not in (await calls.PRUNE(services.bus, everything)).run_ids
    await services.start_gate()
    assert (await announced(services, gate_id, 2)).verdict == "FAIL"
    assert (await calls.PRUNE(services.bus, everything)).run_ids == [run_id]


async def test_a_decision_made_before_the_verdict_is_part_of_the_first(services, tmp_path):
    held = plan(f"until [ -e {tmp_path}/go ]; do sleep 0.05; done")
    request = await services.request(plans=[ASKS_A_PERSON, held])
    answer = services.begin(request)
    await eventually(lambda: services.backend.events("wicked.verdict.recorded"))
    await services.settle(task_id(request.gate_id, "plan"))
    (tmp_path / "go").touch()
    assert ((await answer).verdict, (await answer).revision) == ("PASS", 0)
    assert "accepted by on-call" in await services.text((await answer).comment)


async def test_a_decision_made_while_the_documents_are_written_is_not_lost(services, monkeypatch):
    write, once = runner.write_documents, [True]

    async def decide_meanwhile(gate, store):
        if once and once.pop():
            await services.settle(task_id(gate.gate_id, "plan"))
        return await write(gate, store)

    monkeypatch.setattr(runner, "write_documents", decide_meanwhile)
    assert (await services.ask(await services.request(plans=[ASKS_A_PERSON]))).verdict == "PASS"


async def test_a_gate_as_the_release_stored_it_takes_a_decision_and_is_found(services):
    gate_id, store = await partial_gate(services), services.backend.store
    await services.gate.stop()
    [(position, listing)] = await OVERVIEWS.page(store, limit=2)
    gate, kept = await GATES.get(store, gate_id), {*RELEASED_LISTING, "timeout", "tasks", "devices"}
    await store.commit(
        Put(OVERVIEWS.name, position, released(listing, RELEASED_LISTING)),
        Put(GATES.name, gate_id, released(gate, kept)),
        QUESTIONS.delete(task_id(gate_id, "plan")),
        INDEXED.delete(OVERVIEWS.name),
    )
    await services.settle(task_id(gate_id, "plan"))
    await services.start_gate()
    assert (await announced(services, gate_id, 1)).verdict == "PASS"
    assert (await gates.LIST_GATES(services.bus, gates.ListGates(search="web-"))).gates


def released(record, names):
    return b"v1:" + json.dumps(record.model_dump(mode="json", include=set(names))).encode()


async def test_accepting_an_apply_does_not_prove_the_tests_that_it_kept_from_running(services):
    request = await services.request(apply=ASKS_A_PERSON, plans=[plan("false")], untested=["*"])
    first = await services.ask(request)
    assert "No decision can make this gate pass" in await services.text(first.comment)
    await services.settle(task_id(request.gate_id, "apply"))
    decided = await announced(services, request.gate_id, 1)
    assert decided.verdict == "INCONCLUSIVE" and "never ran" in decided.reason
    assert ElementTree.fromstring(await services.text(decided.junit)).get("errors") == "1"


async def test_accepting_a_restore_does_not_excuse_its_failed_command(services):
    steps = [*json.loads(ASKS_A_PERSON)["steps"], {"run": "exit 4"}]
    restore = json.dumps({"name": "restore", "steps": steps})
    request = await services.request(restore=restore, plans=[plan("true")])
    await services.ask(request)
    await services.settle(task_id(request.gate_id, "restore"))
    decided = await announced(services, request.gate_id, 1)
    assert decided.verdict == "FAIL" and "exited 4" in decided.reason


async def test_a_restore_that_the_release_ran_is_not_passed_on_its_assertions_alone(services):
    gate_id = await partial_gate(services, restore=ASKS_A_PERSON, plans=[plan("true")])
    store = services.backend.store
    run = (await find_run(store, task_id(gate_id, "restore"))).run
    await store.commit(run.model_copy(update={"gate": None}).put())
    await services.settle(run.run_id)
    assert "was not judged" in (await announced(services, gate_id, 1)).reason


async def test_a_failed_assertion_cannot_be_accepted(services):
    request = await services.request(plans=[plan("false")])
    assert (await services.ask(request)).verdict == "FAIL"
    run_id = task_id(request.gate_id, "plan")
    with pytest.raises(InputError, match="has no HUMAN_REVIEW 'STEP-1:1'"):
        await services.settle(run_id)
    assert (await find_run(services.backend.store, run_id)).run.decisions is None


async def test_a_gate_with_a_newer_push_cannot_be_accepted(services):
    older, newer = [await partial_gate(services, change="net#1") for _ in range(2)]
    assert [(await services.show(id)).newer for id in (older, newer)] == [newer, None]
    for gate_id in (older, newer):
        await services.settle(task_id(gate_id, "plan"))
    decided = await announced(services, older, 1)
    assert (decided.verdict, decided.stop.cause) == ("INCONCLUSIVE", "superseded")
    assert (await announced(services, newer, 1)).verdict == "PASS"
