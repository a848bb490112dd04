"""The stores that each release wrote open whole, and work goes on in them."""

import gzip
import hashlib
import json
import subprocess

from tests.compatibility.answers import assert_kept
from tests.compatibility.installation import HERE, Installation

_MINUTE_NS = 60 * 10**9


def test_the_embedded_store_opens(release, tmp_path):
    recorded = json.loads((release / "embedded.json").read_text())
    site = Installation(tmp_path / "site", recorded["at_ns"] + _MINUTE_NS)
    site.data.mkdir()
    store = gzip.decompress((release / "store.sqlite3.gz").read_bytes())
    (site.data / "store.sqlite3").write_bytes(store)
    (site.folder / "landscape.yaml").write_text("apod: {devices: []}")

    for line, answer in recorded["answers"].items():
        assert_kept(answer, site.json(line), line)
    runs = {run["scenario"]: run for run in recorded["answers"]["runs list"]}
    _check_verdicts(runs)
    _check_export(site, runs["large"], "")
    _check_the_embedded_gate(site)
    site.run("run plans/failing.yaml", exits=1)
    assert_kept(recorded["answers"]["runs list"], site.json("runs list")[1:])


def test_the_redis_dump_opens_and_its_work_goes_on(release, tmp_path):
    recorded = json.loads((release / "services.json").read_text())
    site = Installation(tmp_path / "site", recorded["at_ns"] + _MINUTE_NS)
    (dump := tmp_path / "dump.rdb").write_bytes(
        gzip.decompress((release / "redis.rdb.gz").read_bytes())
    )
    subprocess.run([HERE.parents[1] / "deploy/restore", dump, site.data / "redis"], check=True)

    with site.up():
        for asked in recorded["answers"]:
            answer = site.call(asked["call"], **asked["question"])
            assert_kept(asked["answer"], answer, asked["call"])
        for digest in recorded["blobs"]:
            blob = site.request("GET", f"/api/blobs/{digest}").content
            assert hashlib.sha256(blob).hexdigest() == digest
        runs = {run["scenario"]: run for run in site.request("GET", "/api/runs").json()["runs"]}
        _check_verdicts(runs)
        _check_export(site, runs["large"], "--remote")
        _check_the_other_records(site)
        _check_that_reviews_are_shown_and_found(site)
        _check_that_the_gate_goes_on(site)
        _check_that_the_campaign_goes_on(site)


def _check_verdicts(runs):
    verdicts = {name: runs[name]["verdict"] for name in ("small", "failing", "large")}
    assert verdicts == {"small": "PASS", "failing": "FAIL", "large": "PASS"}


def _check_export(site, run, flags):
    site.run(f"runs export {run['run_id']} exported {flags}")
    folder = site.folder / "exported" / run["run_id"]
    assert site.json(f"judge exported/{folder.name} --seal {run['seal']}")["verdict"] == "PASS"
    artifacts = {file.read_bytes() for file in (folder / "artifacts").iterdir()}
    assert artifacts == {b"line\n" * 20000 + b"the end\n", b"\xff\xfe\x00"}
    [decision] = json.loads((folder / "decisions.json").read_text())["decisions"]
    assert (decision["by"], decision["note"]) == ("operator", "green")


def _check_the_embedded_gate(site):
    [gate] = site.json("gates list")
    assert (gate["change"], gate["verdict"]) == ("decided", "PASS")
    shown = site.json(f"gates show {gate['gate_id']} --summary-out summary.json")
    summary = json.loads((site.folder / "summary.json").read_text())
    assert [task["id"] for task in summary["plans"]] == [task["id"] for task in shown["tasks"][1:]]
    assert site.json(f"gates list --search {shown['devices'][0]['device']}") == [gate]


def _check_the_other_records(site):
    assert [plan["scenario"] for plan in site.call("runs.approvals")["approvals"]] == ["small"]
    assert len(site.call("reviews.list")["reviews"]) == 2
    assert [cursor["plugin"] for cursor in site.call("core.status")["cursors"]] == ["audit"]
    _, campaign = site.call("fuzz.list")["campaigns"]
    assert site.call("fuzz.show", campaign_id=campaign["campaign_id"])["findings"]
    [letter] = site.call("core.dlq.list")["dead_letters"]
    assert letter["event_type"] == "wicked.review.requested"


def _check_that_reviews_are_shown_and_found(site):
    for review in (stored["review"] for stored in site.call("reviews.list")["reviews"]):
        digest = site.call("reviews.details", review_id=review["review_id"])["digest"]
        details, summary = site.request("GET", f"/api/blobs/{digest}").json(), review["summary"]
        assert len(details["changes"]) == summary["changes"] > 0
        assert len(details["findings"]) == summary["new"]["total"]
        device = details["changes"][0]["elements"][0]
        assert device in [region["name"] for region in details["drawing"]["regions"]]
    site.until(lambda: site.call("reviews.list", search=device)["reviews"])


def _check_that_the_gate_goes_on(site):
    def gates():
        return {gate["change"]: gate for gate in site.call("gates.list")["gates"]}

    assert (gates()["decided"]["verdict"], gates()["under-way"]["verdict"]) == ("PASS", None)
    [held] = [lease for lease in site.call("lab.leases")["leases"] if lease["name"] == "held"]
    assert (held["holder"], held["picks"]) == ("operator", [["dut-1"]])
    site.call("lab.revoke", name="held")
    site.until(lambda: gates()["under-way"]["verdict"])
    assert gates()["under-way"]["verdict"] == "PASS", gates()["under-way"]["reason"]


def _check_that_the_campaign_goes_on(site):
    stopped, _ = site.call("fuzz.list")["campaigns"]
    assert stopped["status"] == "cancelled"

    def progress():
        return site.call("fuzz.show", campaign_id=stopped["campaign_id"])["progress"]

    with site.started(f"fuzz resume {stopped['campaign_id']} --remote"):
        site.until(lambda: progress()["episodes"] > stopped["progress"]["episodes"])
        assert progress()["states"] >= stopped["progress"]["states"] > 0
