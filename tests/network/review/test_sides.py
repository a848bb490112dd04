import json

import pytest

from labproof_network.inventory import MAX_FILE_BYTES
from tests.network.review.office import Office, git, host, run, write


def commit(folder, version=None):
    if version is not None:
        write(version, folder / "net")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Edit", "--allow-empty")


@pytest.fixture
def repository(here, base):
    """`main` has the office; the tag `empty` is from before it."""
    git(here, "init", "-qb", "main")
    (here / "README").write_text("The office")
    commit(here)
    git(here, "tag", "empty")
    commit(here, base)
    return here


@pytest.fixture
def behind(repository, head):
    """The checked-out `work` edits one device; `main` has added another since."""
    git(repository, "branch", "work")
    ahead = Office()
    ahead["floor/late.yaml"] = [host("late", 20)]
    commit(repository, ahead)
    git(repository, "checkout", "-q", "work")
    head.find("web")["spec"]["model"] = "M2"
    commit(repository, head)
    return repository


def planned(*flags, inventory="net"):
    changes = json.loads(run("-i", inventory, "plan", "--json", *flags).stdout)["changes"]
    return [(change["action"], change["address"]) for change in changes]


def test_a_ref_is_compared_with_uncommitted_work_and_nothing_is_written(repository, head):
    head.remove("db", "db-link")
    write(head, repository / "net")

    def everything():
        return {p: (p.stat().st_mtime_ns, p.stat().st_size) for p in repository.rglob("*")}

    before = everything()
    assert run("-i", "net", "review", "--from", "main").exit_code == 0
    assert len(planned("--from", "main")) == 2
    assert planned("--from", "main", "--to", "HEAD") == []
    assert everything() == before


@pytest.mark.parametrize(
    "flags", [["--from", "main..."], ["--from", "main", "--merge-base"], ["--from", "main...work"]]
)
def test_the_merge_base_leaves_out_what_the_base_gained(behind, flags):
    assert planned(*flags) == [("update", "device.floor/web")]
    assert "behind" not in run("-i", "net", "review", *flags).stdout


def test_the_comment_says_when_the_branch_is_behind(behind):
    assert ("delete", "device.floor/late") in planned("--from", "main")
    assert "**1 commit behind** `main`" in run("-i", "net", "review", "--from", "main").stdout
    assert "behind" not in run("-i", "net", "review", "--from", "HEAD~1").stdout


@pytest.mark.parametrize("inventory", ["net", "."])
def test_a_base_from_before_the_inventory_is_absent(repository, inventory):
    done = run("-i", inventory, "review", "--from", "empty", "--summary-out", "s.json")
    assert done.exit_code == 0
    assert "no inventory on the base" in done.stdout
    assert json.loads((repository / "s.json").read_text())["baseAbsent"] is True


def test_a_plan_needs_the_inventory_on_both_sides(repository):
    done = run("-i", "net", "plan", "--from", "empty")
    assert done.exit_code == 1
    assert "empty does not have net" in done.stderr


@pytest.mark.parametrize(
    ("ref", "advice"),
    [
        ("origin/main", "git fetch origin main:refs/remotes/origin/main"),
        ("HEAD~1", "git fetch --unshallow"),
        ("v9", "git fetch origin v9"),
    ],
)
def test_a_ref_that_a_shallow_clone_lacks_says_what_to_fetch(behind, ref, advice):
    git(behind, "clone", "-q", "--depth=1", behind.as_uri(), "clone")
    done = run("-i", "clone/net", "review", "--from", ref)
    assert done.exit_code == 1
    assert advice in done.stderr


def test_a_clone_too_shallow_for_the_merge_base_says_so_and_claims_no_lag(behind):
    git(behind, "clone", "-q", "--depth=1", "--no-single-branch", behind.as_uri(), "clone")
    assert "fetch-depth: 0" in run("-i", "clone/net", "review", "--from", "origin/main...").stderr
    assert "use origin/main" in run("-i", "clone/net", "review", "--from", "main").stderr
    done = run("-i", "clone/net", "review", "--from", "origin/main")
    assert done.exit_code == 0 and "behind" not in done.stdout


def test_a_ref_outside_a_repository_or_without_git(here, base, monkeypatch):
    write(base, here / "net")
    assert "'main' is not a folder" in run("-i", "net", "plan", "--from", "main").stderr
    monkeypatch.setenv("PATH", str(here))
    assert "install it" in run("-i", "net", "plan", "--from", "main").stderr


@pytest.mark.parametrize(("ref", "code"), [("", 2), ("--output=x", 1), ("...", 2)])
def test_what_is_no_ref_is_refused(repository, ref, code):
    assert run("-i", "net", "review", f"--from={ref}").exit_code == code
    assert not (repository / "net/x").exists()


def test_a_commit_reads_as_its_checkout_does(repository):
    net = repository / "net"
    write({"_shared/é.yaml": [host("linked", 30)], "_rack/r.yaml": [host("r", 31)]}, net / "sub")
    write({"a.yaml": [host("ignored", 32)]}, net / "vendor")
    (net / "linked file.yaml").symlink_to("sub/_shared/é.yaml")
    (net / "rack").symlink_to("sub/_rack")
    (net / ".netvizignore").write_text("vendor/\n")
    commit(repository)
    assert planned("--from", "HEAD") == []
    assert planned("--from", "HEAD~1") == [("create", "device.linked"), ("create", "device.rack/r")]


def test_a_link_out_of_the_inventory_and_an_oversize_file_are_errors_of_a_commit(repository):
    (repository / "net/out.yaml").symlink_to("../README")
    (repository / "net/big.yaml").write_bytes(b"#" * (MAX_FILE_BYTES + 10))
    commit(repository)
    errors = run("-i", "net", "plan", "--from", "HEAD").stderr
    assert "leads out of the inventory" in errors and "over the limit" in errors
    assert "2 errors" in errors


def test_an_inventory_of_one_file_is_compared_with_that_file(repository):
    assert planned("--from", "HEAD", inventory="net/floor/hosts.yaml") == []


def test_a_git_hook_finds_the_inventory(repository, monkeypatch):
    monkeypatch.setenv("GIT_DIR", ".git")
    assert planned("--from", "HEAD") == []


@pytest.mark.parametrize("moved", ["inventory", "sites/all/net", "net/office"])
@pytest.mark.parametrize("flags", [["--from", "old"], ["--from", "old...", "--to", "HEAD"]])
def test_a_moved_inventory_is_compared_with_where_it_was(repository, head, moved, flags):
    git(repository, "tag", "old")
    git(repository, "rm", "-qr", "net")
    head.find("web")["spec"]["model"] = "M2"
    write(head, repository / moved)
    if "--to" in flags:
        commit(repository)
    assert planned(*flags, inventory=moved) == [("update", "device.floor/web")]
    assert ":net` →" in run("-i", moved, "review", *flags).stdout


def test_a_copy_of_an_inventory_is_a_new_one(repository, head):
    write(head, repository / "copy")
    assert "no inventory on the base" in run("-i", "copy", "review", "--from", "main").stdout
