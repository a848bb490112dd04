import asyncio
import json
import threading
from dataclasses import asdict

import pytest

from labproof import admin
from labproof.errors import InputError, NotFoundError
from labproof.events import Envelope
from labproof.events.review import (
    LIST_REVIEWS,
    SHOW_REVIEW,
    Devices,
    Interface,
    ListReviews,
    ReviewCompleted,
    ReviewOptions,
    ReviewRequested,
    ShowReview,
    StoredReview,
)
from labproof.ids import now_ms
from labproof.messages import Nothing
from labproof.trees import Tree
from labproof_reviewer.network.review import warm
from labproof_reviewer.network.review.devices import touched_devices
from labproof_reviewer.network.review.settings import Settings
from labproof_reviewer.network_service import KEEP_MS, REVIEWS, parts
from tests.network.inventory.builder import access, cable, document, port
from tests.network.review.office import Office, files_of, host, review_of, run, write
from tests.network.review.stored import ask
from tests.support.cli import labproof_async
from tests.support.waiting import eventually


def large():
    """Too large to travel inline."""
    office = Office()
    office.update({f"spare/h{n}.yaml": [host(f"h{n}", n)] for n in range(20, 220)})
    return office


async def test_the_smallest_request(backend, base, head):
    await backend.mount("reviewer", parts)
    head.remove("uplink")
    payload = {"base": {"files": files_of(base)}, "head": {"files": files_of(head)}}
    request = {"event_type": "wicked.review.requested", "domain": "labproof", "payload": payload}
    await backend.bus.publish(Envelope(**request, correlation_id="pr-42"))
    [answer] = await eventually(lambda: backend.events("wicked.review.completed"))
    assert answer.correlation_id == "pr-42"
    assert answer.payload["summary"] == review_of(base, head).summary
    names = "comment", "plan", "sarif", "drawing", "devices"
    blobs = await backend.client.blobs.get_blobs([answer.payload[name] for name in names])
    comment, plan, sarif, drawing, devices = blobs
    assert b"LP001" in comment and b'"ruleId": "LP001"' in sarif and drawing.startswith(b"<svg")
    assert json.loads(plan)["summary"]["delete"] == 1
    cut_off = [d.name for d in Devices.model_validate_json(devices).devices if d.cut_off]
    assert cut_off == ["db", "web"]


async def test_a_warm_reviewer_reads_only_what_changed_and_answers_as_a_cold_one(embedded):
    await embedded.mount("reviewer", parts)
    base, first, second = large(), large(), large()
    first.port("web", "eth0")["mtu"] = 9000
    second.find("db")["spec"]["model"] = "M2"
    second.port("db", "eth0")["mtu"] = 9000
    assert (await ask(embedded, base, first, strict=True)).summary.verdict == "failed"
    fetched, get_blobs = [], embedded.store.get_blobs

    async def counting(digests):
        fetched.extend(digests)
        return await get_blobs(digests)

    embedded.store.get_blobs = counting
    done = await ask(embedded, base, second, max_findings=1)
    assert done.summary.model_dump(by_alias=True) == review_of(base, second).summary
    [plan] = await get_blobs([done.plan])
    assert json.loads(plan)["target"]["hash"] == review_of(None, second).head.hash()
    [new] = await get_blobs([done.new_findings])
    assert [result["ruleId"] for result in json.loads(new)["runs"][0]["results"]] == ["W102"]
    assert len(fetched) < 10


async def test_the_service_answers_calls_while_it_reviews(embedded, base, monkeypatch):
    started, release, review = threading.Event(), threading.Event(), warm.review

    def slow(*arguments, **options):
        started.set()
        assert release.wait(60)
        return review(*arguments, **options)

    monkeypatch.setattr(warm, "review", slow)
    await embedded.mount("reviewer", parts)
    asking = asyncio.create_task(ask(embedded, base, base))
    await eventually(started.is_set)
    await admin.PING.at("reviewer")(embedded.bus, Nothing())
    release.set()
    assert (await asking).summary.verdict == "passed"


async def test_a_request_that_cannot_be_used_is_rejected_and_the_service_goes_on(embedded, base):
    await embedded.mount("reviewer", parts)
    with pytest.raises(InputError, match="E999"):
        await ask(embedded, base, base, disable=["E999"])
    with pytest.raises(InputError, match="0000"):
        await embedded.client.ask(ReviewRequested(head=Tree(manifest="0" * 64)), ReviewCompleted)
    done = await ask(embedded, base, {"net.yaml": "a: ["})
    assert (done.summary.verdict, done.plan, done.drawing) == ("broken", None, None)


async def test_reviews_are_listed_newest_first_in_pages(backend, base):
    await backend.mount("reviewer", parts)
    done = [await ask(backend, base, base, title=f"pr {number}") for number in range(3)]
    page = await LIST_REVIEWS(backend.bus, ListReviews(limit=2))
    rest = await LIST_REVIEWS(backend.bus, ListReviews(after=page.next))
    assert [stored.review for stored in (*page.reviews, *rest.reviews)] == done[::-1]
    assert rest.next is None
    shown = await SHOW_REVIEW(backend.bus, ShowReview(review_id=done[0].review_id))
    assert shown.review.title == "pr 0"
    with pytest.raises(NotFoundError):
        await SHOW_REVIEW(backend.bus, ShowReview(review_id="none"))


async def test_a_remote_review_writes_what_a_local_one_does(servers, here):
    await servers.mount("reviewer", parts)
    head = large()
    head.remove("uplink")
    write(large(), here / "old"), write(head, here / "net")
    command = ["-i", "net", "review", "--from", "old", "--diagram", "d.svg", "--title", "T"]
    flags = "-o", "--plan-out", "--summary-out", "--sarif-out"

    def outputs(side):
        return [word for flag in flags for word in (flag, f"{side}{flag}")]

    remote = await labproof_async(*command, *outputs("far"), "--remote", env=servers.env)
    assert (remote.returncode, run(*command, *outputs("near")).exit_code) == (1, 1)
    for flag in flags:
        assert (here / f"far{flag}").read_text() == (here / f"near{flag}").read_text()


def test_a_request_has_the_settings_and_defaults_of_a_local_review():
    assert ReviewOptions().model_dump() == asdict(Settings())


def test_the_devices_that_a_change_touches(base, head):
    head.remove("db", "db-link")
    head.rename("web", "www")
    tagged = port("eth0.7", type="vlan", parent="eth0", vlan=access(7), ipv6=["fd00::7/64"])
    head.find("www")["spec"]["interfaces"].append(tagged)
    head.find("www")["metadata"]["labels"] = {"role": "web"}
    devices = {device.name: device for device in touched_devices(review_of(base, head)).devices}
    actions = {name: device.action for name, device in devices.items()}
    assert actions == {"db": "delete", "edge": "affected", "www": "update"}
    www = devices["www"]
    assert (www.previous_name, www.labels) == ("floor/web", {"role": "web"})
    assert www.previous_interfaces == www.interfaces[:1]
    assert www.interfaces[0].gateways == ("10.0.10.1",)
    assert www.interfaces[1] == Interface(
        name="eth0.7", type="vlan", enabled=True, addresses=["fd00::7/64"], vlan_id=7, parent="eth0"
    )


def test_a_cable_between_patch_panels_affects_the_devices_at_the_ends_of_its_run(base, head):
    for version, length in ((base, 1), (head, 2)):
        version.remove("web-link")
        version["run.yaml"] = [
            *(document("patchpanel", name, ports="1") for name in "ab"),
            cable("edge:p1", "a:front/1"),
            cable("a:rear/1", "b:rear/1", length_m=length),
            cable("b:front/1", "web:eth0"),
        ]
    assert [d.name for d in touched_devices(review_of(base, head)).devices] == ["edge", "web"]


async def test_old_reviews_are_forgotten(embedded, base):
    await embedded.mount("reviewer", parts)
    recent, store = await ask(embedded, base, base), embedded.store
    old = StoredReview(completed_at=now_ms() - KEEP_MS - 1, correlation_id=None, review=recent)
    await store.commit(REVIEWS.put("20000101T000000-0", old))
    await embedded.mount("reviewer", parts)

    async def is_forgotten():
        return await REVIEWS.get(store, "20000101T000000-0") is None

    await eventually(is_forgotten)
    assert await REVIEWS.get(store, recent.review_id)
