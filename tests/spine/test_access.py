"""What each role is forbidden, tried with a bare client against a real nats-server."""

import asyncio
from contextlib import asynccontextmanager

import nats
import pytest

from labproof import roles
from labproof.events.catalog import catalog
from tests.support.servers import NatsServer

EVENTS = "labproof.events"
REQUESTS = {kind.subject() for kind in catalog() if kind.is_request()}
CUSTOM = f"{EVENTS}.mine.wicked.deploy.finished"
VERDICT = f"{EVENTS}.wicked-testing.wicked.verdict.recorded"
RUN_QUEUE = "executor_wicked_testrun_requested"
EVERYONE = sorted(roles.EVERYONE)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with NatsServer(tmp_path_factory.mktemp("access")) as server:
        yield server


@asynccontextmanager
async def trying(server, role):
    """Gives functions that say which of some subjects the role may publish or subscribe to."""
    complaints = []

    async def note(error):
        complaints.append(str(error))

    async def allowed(act, subjects):
        for subject in subjects:
            await act(subject)
        for _ in range(2):  # The first ping can overtake what is still buffered.
            await client.flush(30)
        return {s for s in subjects if not any(f'"{s.lower()}"' in text for text in complaints)}

    client = await nats.connect(server.url(role), error_cb=note)
    try:
        yield lambda s: allowed(client.publish, s), lambda s: allowed(client.subscribe, s)
    finally:
        await client.close()


async def may_publish(server, role, subjects):
    async with trying(server, role) as (publish, _):
        return await publish(subjects)


async def may_subscribe(server, role, subjects):
    async with trying(server, role) as (_, subscribe):
        return await subscribe(subjects)


@pytest.mark.parametrize("role", EVERYONE)
async def test_a_role_publishes_only_its_own_events(server, role):
    subjects = {CUSTOM, *(kind.subject() for kind in catalog())}
    own = {kind.subject() for kind in catalog() if role in kind.published_by}
    expected = {"viewer": set(), "pipeline": REQUESTS, "operator": subjects}.get(role, own)
    assert await may_publish(server, role, subjects) == expected


async def test_of_the_services_and_pipelines_only_the_reviewer_records_a_verdict(server):
    able = [role for role in EVERYONE if await may_publish(server, role, [VERDICT])]
    assert able == ["operator", "reviewer"]


@pytest.mark.parametrize("role", EVERYONE)
async def test_a_role_calls_only_in_its_own_name(server, role):
    subjects = [f"labproof.calls.{caller}.lab.acquire" for caller in EVERYONE]
    assert await may_publish(server, role, subjects) == {f"labproof.calls.{role}.lab.acquire"}


@pytest.mark.parametrize("role", EVERYONE)
async def test_a_role_reads_only_its_own_inbox_and_every_event(server, role):
    subjects = [">", "_INBOX.>", f"{EVENTS}.>", *(f"_INBOX_{owner}.>" for owner in EVERYONE)]
    expected = {f"{EVENTS}.>", f"_INBOX_{role}.>", *(["_INBOX.>"] if role == "operator" else [])}
    assert await may_subscribe(server, role, subjects) == expected


@pytest.mark.parametrize("role", EVERYONE)
async def test_only_the_landscape_agent_hears_calls_for_the_lab(server, role):
    heard = await may_subscribe(server, role, ["labproof.calls.*.lab.>", "labproof.calls.>"])
    assert heard == ({"labproof.calls.*.lab.>"} if role == "landscape-agent" else set())


@pytest.mark.parametrize("role", roles.USERS)
async def test_a_user_cannot_answer_in_a_services_stead(server, role):
    assert await may_publish(server, role, ["_INBOX_executor.x.1", "_INBOX.x"]) == set()
    assert await may_subscribe(server, role, ["labproof.calls.*.core.>"]) == set()


@pytest.mark.parametrize("role", EVERYONE)
async def test_nobody_can_destroy_or_rewrite_the_stream(server, role):
    verbs = ("DELETE", "PURGE", "UPDATE", "MSG.DELETE", "RESTORE")
    assert await may_publish(server, role, [f"$JS.API.STREAM.{v}.LABPROOF" for v in verbs]) == set()


@pytest.mark.parametrize("role", EVERYONE)
async def test_only_its_service_takes_from_a_queue_or_changes_it(server, role):
    subjects = {
        f"$JS.API.CONSUMER.MSG.NEXT.LABPROOF.{RUN_QUEUE}",
        f"$JS.API.CONSUMER.DELETE.LABPROOF.{RUN_QUEUE}",
        f"$JS.API.CONSUMER.CREATE.LABPROOF.{RUN_QUEUE}.{CUSTOM}",
        f"$JS.ACK.LABPROOF.{RUN_QUEUE}.1.1.1.1.0",
        f"$JS.ACK._.szMpdrwD.LABPROOF.{RUN_QUEUE}.1.1.1.1.0",
    }
    assert await may_publish(server, role, subjects) == (subjects if role == "executor" else set())


@pytest.mark.parametrize("credentials", ["", "operator:wrong@"])
async def test_a_stranger_cannot_connect(server, credentials):
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(
            f"nats://{credentials}{server.address}",
            allow_reconnect=False,
            error_cb=asyncio.Queue().put,
        )
