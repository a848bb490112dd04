"""Gates on the real reviewer, executor and landscape agent, asked for by a pipeline."""

import asyncio
import json
from functools import partial
from xml.etree import ElementTree

import pytest

from labproof import gates
from labproof.adapters.named_bus import NamedBus
from labproof.client import Client
from labproof.errors import DeniedError, InputError, NotFoundError
from labproof.events import Envelope
from labproof.events.gate import ChosenCampaign, ChosenPlan, GateDecided, GateRequested, task_id
from labproof.events.testrun import RunRequested, VerdictRecorded
from labproof.ids import now_ms
from labproof.lab import Lab, LeaseRequest, Want
from labproof.reservations import RESERVATIONS
from labproof.runs import calls
from labproof.tokens import Credential
from labproof.trees import Tree
from labproof_fuzzer import service as fuzzer
from labproof_gate import service as gate
from labproof_gate.records import KEEP_MS, forget_old
from labproof_landscape.virtual import Interface, VirtualDevice, virtual_lab
from labproof_reviewer import network_service
from tests.gate.projects import BROKEN_HEAD, HEAD, inventory, plan, server
from tests.gate.services import Services
from tests.gateway.running import add_token
from tests.support.waiting import eventually


class RunLog:
    """Plans that write down that they ran. One that is `held` goes on until it is let go."""

    def __init__(self, folder):
        self._log, self._go = folder / "run_log", folder / "go"
        self.clear()

    def clear(self):
        self._log.write_text("")

    def plan(self, word, held=False, then="true", check="exit_code EQUALS 0"):
        wait = f"until [ -e {self._go} ]; do sleep 0.05; done; " * held
        return plan(f"echo {word} >> {self._log}; {wait}{then}", check=check)

    def around(self, *plans):
        return {"apply": self.plan("apply"), "restore": self.plan("restore"), "plans": plans}

    def let_go(self):
        self._go.touch()

    @property
    def words(self):
        return self._log.read_text().split()

    async def has(self, word):
        await eventually(lambda: word in self.words)


@pytest.fixture
def run_log(tmp_path):
    run_log = RunLog(tmp_path)
    yield run_log
    run_log.let_go()


@pytest.fixture
async def lab(tmp_path):
    """web-1 is in it, so that every gate takes a lease."""
    devices = [VirtualDevice("web-1", [Interface("eth0", [])])]
    async with virtual_lab(tmp_path / "lab", devices) as lab:
        yield lab


@pytest.fixture
async def services(lab, embedded):
    return await Services(embedded).start(lab)


@pytest.fixture
async def on_both(lab, backend):
    return await Services(backend).start(lab)


@pytest.fixture
async def on_servers(lab, servers):
    return await Services(servers).start(lab)


async def test_one_verdict_covers_the_review_the_plans_and_a_campaign(on_both, run_log):
    await on_both.backend.mount("fuzzer", partial(fuzzer.parts, workers=1))
    sound = {"without": ["snapshot", "membership"]}  # The library has real bugs in both.
    fuzz = [ChosenCampaign(target="pysyncobj", episodes=1, when=["web-*"], **sound)]
    request = await on_both.request(**run_log.around(run_log.plan("test")), fuzz=fuzz)
    decided = await on_both.ask(request)

    assert decided.reason == "the review, 1 check, 1 plan and 1 campaign passed"
    assert run_log.words == ["apply", "test", "restore"]
    summary, comment = await on_both.summary(decided), await on_both.text(decided.comment)
    assert (summary.verdict, summary.applied, summary.review.changes) == ("PASS", True, 1)
    assert "as it stood" not in comment
    assert all(word in comment for word in ("plan.yaml", "pysyncobj", "device.web-1"))
    suites = ElementTree.fromstring(await on_both.text(decided.junit))
    assert [suite.get("name").split()[0] for suite in suites] == [
        *("labproof", "apply", "check", "plan", "restore", "campaign")
    ]
    assert (suites.get("failures"), suites.get("errors")) == ("0", "0")
    events = await on_both.backend.events()
    runs = [event.read(RunRequested) for event in events if event.holds(RunRequested)]
    assert {run.lease for run in runs} == {f"gate-{request.gate_id}"}
    assert await Lab(on_both.bus).leases() == []


async def test_a_failed_review_touches_nothing(services, run_log):
    request = await services.request(head=BROKEN_HEAD, **run_log.around(run_log.plan("test")))
    decided = await services.ask(request)
    assert (decided.verdict, run_log.words) == ("FAIL", [])
    assert await services.backend.events("wicked.device.*") == []
    assert "no device was touched" in await services.text(decided.comment)


async def test_apply_needs_no_assertion_but_must_exit_0(services, run_log):
    plans = run_log.around(run_log.plan("test")) | {"restore": run_log.plan("restore", check=None)}
    assert (await services.ask(await services.request(**plans))).verdict == "PASS"

    plans["apply"] = run_log.plan("apply", then="echo no route >&2; exit 7", check=None)
    decided = await services.ask(await services.request(**plans))
    assert decided.reason == "apply apply.yaml failed: STEP-1 exited 7: no route"
    assert run_log.words == ["apply", "test", "restore", "apply", "restore"]


@pytest.mark.parametrize(
    ("status", "check", "verdict"),
    [
        (204, None, "PASS"),
        (500, None, "FAIL"),
        (302, None, "FAIL"),
        (500, "body NOT_CONTAINS error", "FAIL"),
        (409, "status_code EQUALS 409", "PASS"),
    ],
)
async def test_an_http_step_of_apply_must_succeed(services, status, check, verdict):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(f"HTTP/1.1 {status} Status\r\nContent-Length: 0\r\n\r\n".encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/"
        step = {"http": {"url": url}, "assert": [check] if check else []}
        request = await services.request(apply=json.dumps({"name": "deploy", "steps": [step]}))
        summary = await services.summary(await services.ask(request))
    assert (summary.verdict, summary.applied) == (verdict, verdict == "PASS")
    if verdict == "FAIL":
        assert summary.reason == f"apply apply.yaml failed: STEP-1 got the HTTP status {status}"
        assert summary.uncovered == ("web-1",) and "did not run" in summary.devices[0].detail


async def test_an_apply_that_fails_silently_is_not_excused_by_an_absence(services):
    request = await services.request(apply=plan("exit 3", check="stdout NOT_CONTAINS error"))
    summary = await services.summary(await services.ask(request))
    assert not summary.applied and summary.verdict != "PASS"


async def test_a_plan_covers_the_device_that_it_was_judged_on(services):
    head = inventory(server("web-1", firewall={"default_input": "drop"}), server("printer-1"))
    comments = []
    for device in ("web-1", None):
        decided = await services.ask(
            await services.request(head=head, plans=[plan("true", device)])
        )
        assert decided.verdict == "PASS"
        comments.append(await services.text(decided.comment))
    assert ["covered only by a plan's `when`" in comment for comment in comments] == [False, True]
    decided = await services.ask(await services.request(head=head))
    assert decided.reason == "no plan or check covers web-1"
    assert "its check does not read spec.firewall" in await services.text(decided.comment)


async def test_a_gate_keeps_its_uploads_until_it_is_decided(on_both, run_log):
    store, notes = on_both.backend.store, b"x" * 40_000
    head = await Tree.pack(store, {"net.yaml": HEAD.encode(), "notes.txt": notes})
    request = await on_both.request(plans=[run_log.plan("test", held=True)])
    answer = on_both.begin(request.model_copy(update={"head": head}))
    await run_log.has("test")
    await store.collect_blobs(0)
    assert (await head.read(store))["notes.txt"] == notes
    shown = await on_both.show(request.gate_id)
    assert [task.status for task in shown.tasks] == ["done", "done", "running"]
    run_log.let_go()
    assert (await answer).verdict == "PASS"
    await store.collect_blobs(0)
    assert await store.missing_blobs([head.manifest]) == [head.manifest]
    assert await store.count("gates.tasks") == 0


async def test_a_pipeline_cannot_get_round_approval(on_servers, run_log):
    request = await on_servers.request(apply=run_log.plan("apply"))
    unapproved = await on_servers.upload(run_log.plan("restore"), "undo.yaml", approve=False)
    other = await on_servers.upload(run_log.plan("test"), "test.yaml", approve=False)
    update = {"restore": unapproved, "plans": (ChosenPlan(**dict(other)),)}
    decided = await on_servers.ask(request.model_copy(update=update))
    assert (decided.verdict, decided.stop.cause, run_log.words) == ("INCONCLUSIVE", "refused", [])
    denials = [line.split(": ") for line in decided.reason.splitlines()]
    assert [(name, "not approved" in why) for name, why in denials] == [
        ("test.yaml", True),
        ("undo.yaml", True),
    ]


async def test_nobody_else_can_use_up_a_tasks_id_or_supply_its_evidence(services, run_log):
    plans = run_log.plan("first", held=True), run_log.plan("second", then="false")
    request, harmless = await services.request(**run_log.around(*plans)), plan("true")
    harmless = await services.upload(harmless)

    async def run_as(*task):
        impostor = RunRequested(run_id=task_id(request.gate_id, *task), plan=harmless.digest)
        return await services.client.ask(impostor, VerdictRecorded)

    assert (await run_as("plan", 2)).verdict == "PASS"
    answer = services.begin(request)
    await run_log.has("first")
    with pytest.raises(InputError, match=f"belongs to the gate {request.gate_id}"):
        await run_as("restore")
    run_log.let_go()
    assert (await answer).verdict == "FAIL"
    assert run_log.words == ["apply", "first", "second", "restore"]
    assert await services.backend.store.count("gates.reservations") == 0


async def test_a_cancel_stops_the_plan_and_restores(services, run_log):
    request = await services.request(
        **run_log.around(run_log.plan("test", held=True), plan("true"))
    )
    answer, which = services.begin(request), gates.WhichGate(gate_id=request.gate_id)
    await run_log.has("test")
    with pytest.raises(DeniedError):
        await gates.CANCEL_GATE(await services.backend.connect("viewer"), which)
    await gates.CANCEL_GATE(services.bus, which)
    assert ((await answer).verdict, (await answer).stop.cause) == ("INCONCLUSIVE", "cancelled")
    assert run_log.words == ["apply", "test", "restore"]
    assert (await gates.CANCEL_GATE(services.bus, which)).verdict == "INCONCLUSIVE"


async def test_one_pipeline_cannot_stop_anothers_gate(services, run_log):
    async def pipeline(name):
        token = await add_token(services.backend, name, "pipeline")
        return NamedBus(await services.backend.connect("pipeline"), Credential.of(token))

    own, other = await pipeline("deploy-ci"), await pipeline("docs-ci")
    request = await services.request(plans=[run_log.plan("test", held=True)], change="net#1")
    answer = asyncio.create_task(Client(own).ask(request, GateDecided))
    await run_log.has("test")
    which, run_id = gates.WhichGate(gate_id=request.gate_id), task_id(request.gate_id, "plan")
    for bus in (other, await services.backend.connect("pipeline")):
        with pytest.raises(DeniedError, match="asked for by deploy-ci"):
            await gates.CANCEL_GATE(bus, which)
        with pytest.raises(DeniedError):
            await calls.CANCEL(bus, calls.Cancel(run_id=run_id))
        await Client(bus).ask(await services.request(head=BROKEN_HEAD, change="net#1"), GateDecided)
    shown = await services.show(request.gate_id)
    assert (shown.requested_by, shown.newer) == ("deploy-ci", None)
    assert await services.backend.store.count("gates.stops") == 0
    [lease] = await Lab(services.bus).leases()
    assert (lease.holder, lease.requested_by) == (f"net#1 (gate {request.gate_id})", "deploy-ci")
    assert (await calls.SHOW(own, calls.ShowRun(run_id=run_id))).run.requested_by == "deploy-ci"

    await gates.CANCEL_GATE(own, which)
    assert (await answer).stop.by == "deploy-ci"
    newer = await services.request(head=BROKEN_HEAD, change="net#1")
    await Client(own).ask(newer, GateDecided)
    assert (await services.show(request.gate_id)).newer == newer.gate_id


async def test_an_apply_whose_run_is_cancelled_is_not_applied(services, run_log):
    plans = run_log.around(run_log.plan("test"))
    plans["apply"] = run_log.plan("apply", held=True, check=None)
    answer = services.begin(await services.request(**plans))
    await run_log.has("apply")
    [run] = await services.backend.events(RunRequested.event_type)
    await calls.CANCEL(services.bus, calls.Cancel(run_id=run.read(RunRequested).run_id))
    summary = await services.summary(await answer)
    assert (summary.verdict, summary.applied) == ("INCONCLUSIVE", False)
    assert "cancelled" in summary.reason
    assert run_log.words == ["apply", "restore"]


@pytest.mark.parametrize(
    "check", ["stdout NOT_CONTAINS error", "stdout NOT_MATCHES error", 'stderr EQUALS ""']
)
async def test_that_some_text_is_absent_does_not_excuse_an_apply_that_fails(services, check):
    decided = await services.ask(await services.request(apply=plan("exit 7", check=check)))
    assert decided.reason == "apply apply.yaml failed: STEP-1 exited 7"


async def test_a_deadline_stops_the_plan_and_restores(services, run_log):
    plans = {"apply": run_log.plan("apply", held=True), "restore": run_log.plan("restore")}
    for timeout in (1, 4, 16, 64):  # A slow machine can meet the deadline before the plan starts.
        run_log.clear()
        decided = await services.ask(await services.request(**plans, timeout=timeout))
        if "apply" in run_log.words:
            break
    assert (decided.stop.cause, run_log.words) == ("deadline", ["apply", "restore"])


async def test_a_cancel_stops_a_campaign(services):
    await services.backend.mount("fuzzer", partial(fuzzer.parts, workers=1))
    request = await services.request(fuzz=[ChosenCampaign(target="pysyncobj", seconds=3000)])
    answer = services.begin(request)
    await services.reaches(request, "fuzzing")
    await gates.CANCEL_GATE(services.bus, gates.WhichGate(gate_id=request.gate_id))
    assert (await answer).stop.cause == "cancelled"
    [finished] = await services.backend.events("wicked.fuzz.finished")
    assert finished.payload["status"] == "cancelled"


async def test_a_new_push_cancels_only_the_older_gate_of_its_pull_request(on_both, run_log):
    older = await on_both.request(**run_log.around(run_log.plan("old", held=True)), change="net#1")
    first = on_both.begin(older)
    await run_log.has("old")
    await on_both.ask(await on_both.request(head=BROKEN_HEAD, change="net#2"))
    await on_both.ask(await on_both.request(change="net#1", dry_run=True))
    assert (await on_both.show(older.gate_id)).stop is None

    newer = await on_both.request(**run_log.around(run_log.plan("new")), change="net#1")
    assert (await on_both.ask(newer)).verdict == "PASS"
    assert (await first).stop.cause == "superseded" and newer.gate_id in (await first).reason
    assert run_log.words == ["apply", "old", "restore", "apply", "new", "restore"]


async def test_a_new_push_waits_for_the_older_restore_with_no_device_to_lease(embedded, run_log):
    services = await Services(embedded).start()
    steps = run_log.around(plan("sleep 600")) | {"restore": run_log.plan("restore", held=True)}
    older = await services.request(**steps, change="net#1")
    first = services.begin(older)
    await services.reaches(older, "testing")
    newer = await services.request(**run_log.around(run_log.plan("new")), change="net#1")
    second = services.begin(newer)
    await run_log.has("restore")

    async def has_stopped_moving():
        shown = await services.show(newer.gate_id)
        return shown.verdict or "an older gate" in shown.note

    await eventually(has_stopped_moving)
    assert run_log.words == ["apply", "restore"]
    run_log.let_go()
    assert ((await first).stop.cause, (await second).verdict) == ("superseded", "PASS")
    assert run_log.words == ["apply", "restore", "apply", "new", "restore"]


@pytest.mark.parametrize("ending", ["abort", "stop"])
async def test_a_gate_survives_the_end_of_its_service(on_servers, run_log, ending):
    answer = on_servers.begin(
        await on_servers.request(**run_log.around(run_log.plan("test", True)))
    )
    await run_log.has("test")
    await getattr(on_servers.gate, ending)()
    run_log.let_go()
    await eventually(partial(verdicts_recorded, on_servers, 3))
    assert [lease.state for lease in await Lab(on_servers.bus).leases()] == ["held"]
    await on_servers.start_gate()
    assert ((await answer).verdict, run_log.words) == ("PASS", ["apply", "test", "restore"])
    assert len(await on_servers.backend.events("wicked.gate.decided")) == 1


async def test_a_gate_that_reserved_no_ids_still_restores_when_resumed(on_servers, run_log):
    """As one that the first release began."""
    request = await on_servers.request(**run_log.around(run_log.plan("test", True)))
    answer, store = on_servers.begin(request), on_servers.backend.store
    await run_log.has("test")
    await on_servers.gate.stop()
    await store.commit(RESERVATIONS.delete(task_id(request.gate_id, "restore")))
    run_log.let_go()
    await on_servers.start_gate()
    assert ((await answer).verdict, run_log.words) == ("PASS", ["apply", "test", "restore"])


async def verdicts_recorded(services, count):
    return len(await services.backend.events("wicked.verdict.recorded")) == count


async def test_a_gate_rides_out_a_restart_of_each_server(on_servers, run_log):
    answer = on_servers.begin(
        await on_servers.request(**run_log.around(run_log.plan("test", True)))
    )
    await run_log.has("test")
    for daemon in (on_servers.backend.nats, on_servers.backend.redis):
        await asyncio.to_thread(daemon.kill)
        await asyncio.to_thread(daemon.start)
    run_log.let_go()
    assert ((await answer).verdict, run_log.words) == ("PASS", ["apply", "test", "restore"])


async def test_it_queues_for_its_devices_and_says_behind_whom(services, run_log):
    request = await services.request(**run_log.around())
    async with Lab(services.bus).lease(LeaseRequest(wants=[Want(name="web-1")], holder="bench")):
        answer = services.begin(request)
        await services.reaches(request, "queued")
        await eventually(partial(notes, services, request, "in use by bench"))
        assert run_log.words == []
    assert (await answer).verdict == "PASS"


async def notes(services, request, words):
    return words in (await services.show(request.gate_id)).note


async def test_the_restore_still_runs_when_the_lease_is_revoked(services, run_log):
    request = await services.request(
        apply=run_log.plan("apply", True), restore=plan("ip a", "web-1")
    )
    answer = services.begin(request)
    await run_log.has("apply")
    await Lab(services.bus).revoke(f"gate-{request.gate_id}")
    assert (await answer).stop.cause == "lease-lost"
    assert (await services.show(request.gate_id)).tasks[-1].verdict == "PASS"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"plans": [ChosenPlan(path="gone.yaml", digest="0" * 64)]}, "gone.yaml"),
        ({"fuzz": [ChosenCampaign(target="etcd")]}, "no fuzzer is running"),
        ({"head": Tree(files={"netviz.toml": "[oops"})}, "netviz.toml"),
    ],
)
async def test_what_cannot_be_done_is_refused_with_its_cause(embedded, fields, words):
    await embedded.mount("reviewer", network_service.parts)
    await embedded.mount("gate", partial(gate.parts, embedded=True))
    request = GateRequested(**{"head": Tree(files={"net.yaml": HEAD})} | fields)
    decided = await embedded.client.ask(request, GateDecided)
    assert decided.stop.cause == "refused" and words in decided.reason


async def test_a_missing_reviewer_is_named(embedded):
    await embedded.mount("gate", partial(gate.parts, embedded=True))
    with pytest.raises(InputError, match="no reviewer is running"):
        await embedded.client.ask(GateRequested(head=Tree(files={})), GateDecided)


async def test_the_smallest_request_needs_only_a_head(services):
    payload = {"head": {"files": {"net.yaml": HEAD}}}
    await services.bus.publish(
        Envelope(event_type="wicked.gate.requested", domain="labproof", payload=payload)
    )
    [event] = await eventually(lambda: services.backend.events("wicked.gate.decided"))
    assert event.payload["reason"] == "no plan or check covers printer-1"


async def test_gates_are_listed_and_shown_in_pages(services):
    requests = [await services.request(plans=[plan("true")], dry_run=True) for _ in range(3)]
    for request in requests:
        await services.ask(request)
    first = await gates.LIST_GATES(services.bus, gates.ListGates(limit=2))
    rest = await gates.LIST_GATES(services.bus, gates.ListGates(limit=2, after=first.next))
    assert [g.gate_id for g in first.gates + rest.gates] == [r.gate_id for r in requests[::-1]]
    assert rest.next is None and rest.gates[0].documents

    start = await services.show(request.gate_id, limit=2)
    end = await services.show(request.gate_id, limit=2, offset=start.next)
    assert ([t.kind for t in start.tasks + end.tasks], end.next) == (
        ["review", "check", "plan"],
        None,
    )
    with pytest.raises(NotFoundError):
        await services.show("unknown")
    with pytest.raises(InputError, match="has been used"):
        await services.ask(request)


async def test_old_gates_are_forgotten(services):
    request = await services.request(head=BROKEN_HEAD, change="net#1")
    await services.ask(request)
    store, tables = services.backend.store, ("", ".origins", ".overviews", ".latest", ".stops")
    await forget_old(store, now_ms())
    assert (await services.show(request.gate_id)).verdict == "FAIL"
    await forget_old(store, now_ms() + KEEP_MS)
    assert [await store.count(f"gates{table}") for table in tables] == [0] * len(tables)
