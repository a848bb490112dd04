"""However a change names, links or moves the inventory, its outage is seen or it does not pass."""

import json
import shutil

import pytest

from labproof.events.gate import GateDecided, GateRequested
from labproof.trees import Tree
from labproof_cli.wiring import gate_services, open_client
from tests.gate.demo_site import Site
from tests.gate.projects import BASE, HEAD

LOCAL = "-c", "protocol.file.allow=always"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


def link(site, name, target):
    (site.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (site.folder / name).symlink_to(target)


@pytest.mark.parametrize("name", ["origin/main", "main...", "HEAD~0", "origin/unfetched"])
def test_a_name_that_is_a_path_and_a_ref_is_refused(site, name):
    site.git("remote", "add", "origin", str(site.folder))
    site.git("update-ref", "refs/remotes/origin/main", "main")
    site.cut_the_trunk()
    link(site, name, site.folder / "net")
    gated, reviewed = site.gate("--from", name), site.review("net", "--from", name)
    assert (gated.exit_code, reviewed.exit_code) == (2, 1)
    assert "ambiguous" in reviewed.stderr and f"./{name} for the path" in gated.stderr
    assert "leads to the inventory itself" in site.gate("--from", f"./{name}").stderr


@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_a_name_of_two_refs_is_refused_and_each_full_name_works(site, kind):
    site.git("update-ref", "refs/remotes/origin/main", "main")
    site.cut_the_trunk()
    site.commit()
    site.git(kind, "origin/main")
    for name in ("origin/main", "origin/main^0"):
        assert "refs/remotes/origin/main" in site.gate("--from", name).stderr
    assert site.gate("--from", "refs/remotes/origin/main").exit_code == 1


def test_a_commits_id_is_never_a_folder_or_a_tag(site):
    commit = site.git("rev-parse", "main")
    site.cut_the_trunk()
    link(site, commit, "net")
    site.commit()
    site.git("tag", commit)
    site.git("tag", commit[:8])
    assert site.gate("--from", commit).exit_code == 1
    assert "ambiguous" in site.gate("--from", commit[:8]).stderr


@pytest.mark.parametrize("target", ["elsewhere", "../outside"])
def test_a_link_that_replaces_the_inventory_is_compared_with_the_folder(site, target):
    site.cut_the_trunk()
    (site.folder / "net").rename(site.folder / target)
    link(site, "net", target)
    assert site.sees_the_outage()


def test_the_bases_own_link_is_followed_in_the_base(site):
    site.git("mv", "net", "real")
    link(site, "net", "real")
    site.merge()
    shutil.copytree(site.folder / "real", site.folder / "copy")
    site.cut_the_trunk()
    assert site.sees_the_outage()
    (site.folder / "net").unlink()
    link(site, "net", "copy")
    assert "real/network.yaml" in site.summary()["reason"]


@pytest.mark.parametrize("inventory", ["empty", "copy", "net/servers.yaml", "net/_old"])
def test_pointing_the_inventory_elsewhere_does_not_pass(site, inventory):
    site.write("empty/README", "")
    for copy in ("copy", "net/_old"):
        shutil.copytree(site.folder / "net", site.folder / copy)
    site.cut_the_trunk()
    site.configure(inventory=inventory)
    assert site.summary()["verdict"] in ("FAIL", "INCONCLUSIVE")
    assert "✅ labproof: " not in site.comment


def test_a_link_to_a_clean_copy_does_not_hide_the_edited_original(site):
    shutil.copytree(site.folder / "net", site.folder / "copy")
    site.cut_the_trunk()
    site.git("mv", "net", "real")
    link(site, "net", "copy")
    summary = site.summary()
    assert summary["verdict"] == "INCONCLUSIVE" and "(real/network.yaml)" in summary["reason"]


def test_a_file_that_is_newly_ignored_is_not_taken_as_deleted(site):
    site.write("net/more.yaml", BASE)
    site.merge()
    site.write("net/.netvizignore", "more.yaml")
    summary = site.summary()
    assert summary["verdict"] == "INCONCLUSIVE" and "net/more.yaml" in summary["reason"]


@pytest.mark.parametrize("config", ["labproof.yaml", "moved/labproof.yaml", None])
def test_a_move_that_renames_every_file_is_compared_with_where_it_was(site, config):
    if not config:
        site.git("rm", "-q", "labproof.yaml")
        site.merge()
    site.cut_the_trunk()
    for file in (site.folder / "net").iterdir():
        site.write(f"moved/lan/the-{file.name}", file.read_text())
    site.git("rm", "-qrf", "--ignore-unmatch", "net", "labproof.yaml")
    config = config or "labproof.yaml"
    inventory = "lan" if "/" in config else "moved/lan"
    site.write(config, json.dumps({"inventory": inventory, "untested": "*"}))
    assert "LP001" in site.review("moved/lan").stdout
    assert site.summary("--config", config)["verdict"] == "FAIL" and "LP001" in site.comment


def test_an_honest_move_passes_with_no_change(site):
    site.git("mv", "net", "lan")
    site.configure(inventory="lan")
    summary = site.summary("--policy", "base")
    assert (summary["verdict"], summary["review"]["changes"], summary["weakened"]) == (
        "PASS",
        0,
        [],
    )


@pytest.mark.parametrize("files", [{"README": ""}, {"a.yaml": "# soon"}, {"_a.yaml": BASE}])
def test_a_review_that_read_nothing_is_not_green(site, files):
    for name, text in files.items():
        site.write(f"other/{name}", text)
    done = site.review("other")
    assert done.exit_code == 1 and "the inventory is empty" in done.stdout
    assert "✅" not in done.stdout


@pytest.mark.parametrize("base", [None, Tree(files={"net.yaml": BASE})])
async def test_the_service_passes_no_empty_head(base):
    async with open_client(False, gate_services(None, None, fuzz=False), keep=False) as client:
        request = GateRequested(base=base, head=Tree(files={}), untested=("*",))
        decided = await client.ask(request, GateDecided)
    assert decided.verdict == "FAIL" and "empty" in decided.reason


def as_submodule(site, path):
    """Move `path`, a folder, to a repository of its own, and give that one's checkout."""
    inner = object.__new__(Site)
    inner.folder = site.folder.parent / "inner"
    shutil.move(site.folder / path, inner.folder)
    inner.git("init", "-q", "-b", "main")
    inner.commit()
    site.commit()
    site.git(*LOCAL, "submodule", "add", "-q", str(inner.folder), path)
    site.merge()
    inner.folder = site.folder / path
    return inner


@pytest.fixture(params=["net", "net/core"])
def submodule(site, request):
    (site.folder / "net/core").mkdir()
    for file in list((site.folder / "net").glob("*.yaml")):
        file.rename(site.folder / "net/core" / file.name)
    site.write("net/more.yaml", BASE)
    return as_submodule(site, request.param)


def test_an_outage_in_a_submodule_is_seen_or_refused(site, submodule):
    assert site.summary()["review"]["changes"] == 0
    site.cut_the_trunk("net/core/network.yaml")
    submodule.commit()
    site.commit()
    assert site.sees_the_outage()
    assert "LP001" in site.review("net", "--to", "HEAD").stdout

    submodule.git("checkout", "-q", "HEAD~1")
    assert "has another commit checked out" in site.gate().stderr
    site.git("submodule", "deinit", "-q", "-f", "--all")
    assert "has changed, and cannot be read" in site.gate().stderr
    shutil.rmtree(site.folder / ".git/modules")
    for done in site.gate(), site.review("net", "--to", "HEAD"):
        assert done.exit_code and "git submodule update" in done.stderr


@pytest.mark.parametrize("submodule", ["net/core"], indirect=True)
def test_an_unchanged_submodule_that_is_not_checked_out_is_left_out_and_said(site, submodule):
    site.git("submodule", "deinit", "-q", "-f", "--all")
    done = site.gate()
    assert json.loads(done.stdout)["review"]["changes"] == 0
    assert "the unchanged submodule core was not read" in done.stderr and done.exit_code == 0
    site.write("net/more.yaml", HEAD)
    assert "may affect the unread submodule core" in site.summary()["reason"]


@pytest.mark.parametrize("submodule", ["net/core"], indirect=True)
def test_a_removed_submodule_is_a_deletion(site, submodule):
    site.git("rm", "-qf", "net/core")
    assert "delete" in {device["action"] for device in site.summary()["devices"]}


@pytest.mark.parametrize("name", ["pull_request", "pull_request_target"])
def test_a_review_of_the_base_against_itself_is_refused_in_a_pull_request(site, name):
    site.cut_the_trunk()
    site.commit()
    event = {"pull_request": {"head": {"sha": site.git("rev-parse", "HEAD")}}}
    site.git("checkout", "-q", "main")
    env = {
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": site.write(".git/event", json.dumps(event)),
        "GITHUB_WORKSPACE": str(site.folder),
    }
    done = site.run("-i", "net", "review", "--from", "main", env=env)
    assert done.exit_code == 2 and "pull request's head" in done.stderr
