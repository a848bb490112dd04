"""The impact rules as a user meets them: through `labproof review`, on folders."""

import json

import pytest

from tests.network.impact.college import UPLINK_1
from tests.network.inventory.builder import cable, text_of
from tests.support.cli import labproof


def save(draft, folder):
    for path, documents in draft.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text_of(*documents))


def review(folder, *flags):
    arguments = ("-i", "head", "review", "--from", "base", "--summary-out", "summary.json")
    result = labproof(*arguments, *flags, cwd=folder)
    return result, json.loads((folder / "summary.json").read_text())["verdict"]


@pytest.mark.parametrize(
    ("flags", "fails"), [((), True), (("--no-impact",), False), (("--disable", "LP001"), False)]
)
def test_an_outage_in_valid_files_fails_the_review(net, tmp_path, flags, fails):
    save(net, tmp_path / "base")
    net.drop_vlan(10, *UPLINK_1)
    save(net, tmp_path / "head")
    result, verdict = review(tmp_path, *flags)
    assert (result.returncode, verdict) == ((1, "failed") if fails else (0, "passed"))
    assert ("its gateway 10.1.10.1: east-desk-1" in result.stdout) == fails


def test_a_file_moved_to_a_folder_that_is_not_loaded(net, tmp_path):
    net.add(cable("east-acc-2:p2", "nowhere:eth0"), file="old.yaml")
    save(net, tmp_path / "base")
    net.move_folder("old.yaml", "_attic/old.yaml")
    save(net, tmp_path / "head")
    result, verdict = review(tmp_path)
    assert verdict == "warned"
    assert "LP004" in result.stdout
