"""An evidence folder and a fuzzing trace of each release still open."""

import json
import shutil

import pytest

from tests.compatibility.answers import assert_kept, differences
from tests.compatibility.installation import Installation


@pytest.fixture
def site(release, tmp_path):
    site = Installation(tmp_path / "site")
    shutil.copytree(release / "evidence", site.folder / "evidence")
    shutil.copy(release / "trace.json", site.folder)
    return site


def _recorded(release, line):
    return json.loads((release / "files.json").read_text())[line]


def test_evidence_keeps_its_seal_its_verdict_and_its_decision(release, site):
    recorded = _recorded(release, "judge evidence")
    verdict = site.json(f"judge evidence --seal {recorded['seal']}")
    assert verdict["verdict"] == "PASS"
    assert_kept(recorded, verdict)


def test_without_its_decision_the_evidence_waits_for_a_person(site):
    (site.folder / "evidence/decisions.json").unlink()
    assert site.json("judge evidence", exits=3)["verdict"] == "PARTIAL"


def test_the_seal_still_shows_an_altered_artifact(site):
    artifact = max((site.folder / "evidence/artifacts").iterdir(), key=lambda f: f.stat().st_size)
    artifact.write_bytes(artifact.read_bytes().replace(b"line", b"lime", 1))
    verdict = site.json("judge evidence", exits=3)
    assert verdict["verdict"] == "INCONCLUSIVE"
    assert artifact.name in verdict["reason"]


def test_a_trace_replays_to_the_same_violation(release, site):
    replayed = site.json("fuzz replay trace.json", exits=1)
    recorded = _recorded(release, "fuzz replay trace.json")
    [violation] = recorded["violations"]
    violation["trace"] = "trace.json"
    assert_kept(recorded, replayed)


def test_an_answer_may_gain_fields_and_may_not_lose_or_change_any():
    recorded = {"runs": [{"verdict": "PASS"}]}
    assert not differences(recorded, {"runs": [{"verdict": "PASS", "new": 1}]})
    assert differences(recorded, {"runs": [{}]}) == [".runs[0].verdict is missing"]
    assert differences(recorded, {"runs": []}) == [".runs was [{'verdict': 'PASS'}], and is []"]
