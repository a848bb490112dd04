"""The list's filters, and what a gate passes on about its change."""

from pathlib import Path

import pytest

from labproof import dashboard
from labproof.callers import Caller
from labproof.events.gate import GateRequested
from labproof.events.origin import Origin
from labproof.events.review import ReviewRequested
from labproof.gate_client import Gates
from labproof.gate_config import read_project
from labproof.gates import LIST_GATES, Coverage, ListGates
from labproof.trees import Tree
from labproof_gate import archive
from labproof_gate.records import changes_to_save
from tests.gate.projects import HEAD
from tests.gate.services import Services
from tests.gate.test_decide import new_gate
from tests.network.inventory.builder import text_of
from tests.network.review.office import Office

ORIGIN = Origin(repository="acme/network", pull_request="#42", branch="jumbo", commit="abc1" * 10)


def stored(number, devices=("web-1",), **fields):
    covered = tuple(Coverage(device=name, action="update", status="covered") for name in devices)
    gate = new_gate(devices=covered, **fields).but(gate_id=f"g{number}", requested_at=number)
    return changes_to_save(gate)


async def test_gates_are_found_by_verdict_and_by_parts_of_names(embedded, monkeypatch):
    await embedded.store.commit(
        *stored(1, origin=ORIGIN, verdict="PASS"),
        *stored(2, [f"site/leaf-{n}" for n in range(500)], verdict="FAIL"),
        *stored(3, ["site/spine-1"], requested_by="deploy-ci"),
    )

    async def found(**question):
        page = await archive.Archive(embedded.store).page(ListGates(**question), Caller(role="x"))
        return [gate.gate_id for gate in page.gates], page.searched, page.next

    for search in ("NETW", "#42", "jumb web", "abc1ab"):
        assert await found(search=search) == (["g1"], 3, None)
    assert await found(search="leaf-499") == (["g2"], 3, None)
    assert await found(search="site", verdict="undecided") == (["g3"], 3, None)
    assert await found(search="deploy", verdict="PASS") == ([], 3, None)
    assert (await found(search="labproof", limit=2))[:2] == (["g3", "g2"], 2)

    monkeypatch.setattr(archive, "SEARCH_BUDGET", 100)
    none, searched, after = await found(search="jumbo")
    assert (none, searched) == ([], 2)
    assert await found(search="jumbo", after=after) == (["g1"], 1, None)


async def test_a_gate_whose_review_failed_is_found_by_its_devices(embedded):
    services, head = await Services(embedded).start(), Office()
    head.remove("uplink")
    texts = (text_of(*(d for each in side.values() for d in each)) for side in (Office(), head))
    request = await services.request(*texts)
    assert (await services.ask(request)).reason.startswith("the review failed")
    for search, count in (("edge", 1), ("nowhere", 0)):
        assert len((await LIST_GATES(services.bus, ListGates(search=search))).gates) == count


async def test_the_origin_the_link_and_all_that_is_left_out_reach_the_documents(embedded, tmp_path):
    services = await Services(embedded).start()
    (tmp_path / "net").mkdir()
    (config := Path(tmp_path, "labproof.yaml")).write_text("inventory: net")
    request = await Gates(services.client).prepare(
        read_project(config, {}),
        ReviewRequested(head=Tree(files={"net.yaml": HEAD}), origin=ORIGIN),
        dashboard="https://example.org/lab/",
        weakened=[f"it drops plan {n}" for n in range(130)],
        unread=[f"file {n} is unread" for n in range(105)],
    )
    decided = await services.ask(request)
    summary, comment = await services.summary(decided), await services.text(decided.comment)
    assert (summary.origin, summary.more_weakened, summary.more_unread) == (ORIGIN, 30, 5)
    assert f"(https://example.org/lab/#/gates/{request.gate_id})" in comment
    assert "and 124 more, of which 30 are not" in comment and "and 80 more, of which 5" in comment
    assert decided.reason == "file 0 is unread (and 105 more)"  # One device is uncovered too.
    [review] = await embedded.events(ReviewRequested.event_type)
    review = review.read(ReviewRequested)
    assert (review.origin, review.for_gate) == (ORIGIN, request.gate_id)


@pytest.mark.parametrize(
    "url", ["https://ci:s3cret@example.org/lab", "https://example.org/lab#token=s3cret"]
)
def test_a_link_has_no_credential(monkeypatch, url):
    monkeypatch.setenv("LABPROOF_URL", url)
    assert dashboard.address() == "https://example.org/lab"
    with pytest.raises(ValueError, match="pattern"):
        GateRequested(head=Tree(files={}), dashboard=url)
