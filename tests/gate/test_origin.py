import json
import subprocess

import pytest

from labproof.events.origin import Origin, matches
from labproof_cli.origin import origin_of

SHA = "db42" + "0123456789abcdef" * 2 + "7777"


def git(folder, *arguments):
    identity = ["-c", "user.name=ci", "-c", "user.email=ci@example.org"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "clone"
    folder.mkdir()
    git(folder, "init", "-b", "add-vlan")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("https://ci:s3cret@example.org/acme/network.git", "acme/network"),
        ("ssh://git@example.org:2222/acme/sub/network/", "acme/sub/network"),
        ("git@example.org:acme/network.git", "acme/network"),
        ("https://ci:s3/cret@example.org/acme/network.git", "clone"),
        ("https://example.org/acme/network?token=s3cret", "clone"),
        ("/srv/git/network.git", "clone"),
    ],
)
def test_git_tells_the_origin_and_no_credential(checkout, url, repository):
    git(checkout, "remote", "add", "upstream", url)
    commit = git(checkout, "rev-parse", "HEAD")
    assert origin_of(checkout, {}) == Origin(
        repository=repository, branch="add-vlan", commit=commit
    )


def test_what_git_does_not_know_is_left_out(checkout, tmp_path):
    assert origin_of(tmp_path, {}) is None
    git(checkout, "checkout", "--detach")
    assert origin_of(checkout, {}).branch is None
    assert origin_of(checkout, {}, "add-vlan").branch == "add-vlan"
    git(tmp_path, "init", "unborn")
    assert origin_of(tmp_path / "unborn", {}) == Origin(repository="unborn")


def test_github_tells_the_pull_request_and_its_head(checkout, tmp_path):
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": {"number": 42, "head": {"sha": SHA}}}))
    environment = {
        "GITHUB_SERVER_URL": "https://example.org",
        "GITHUB_REPOSITORY": "acme/network",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_HEAD_REF": "b" * 300,
    }
    origin = origin_of(checkout, environment)
    assert (origin.pull_request, origin.commit, len(origin.branch)) == ("#42", SHA, 256)
    assert origin.url == "https://example.org/acme/network/pull/42"
    assert origin_of(checkout, environment, "add-vlan").pull_request is None


def test_gitlab_tells_the_merge_request(checkout):
    environment = {
        "CI_SERVER_URL": "https://ci:s3cret@example.org",
        "CI_API_V4_URL": "https://example.org/api/v4",
        "CI_PROJECT_ID": "9",
        "CI_PROJECT_PATH": "fork/network",
        "CI_MERGE_REQUEST_PROJECT_PATH": "acme/network",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_COMMIT_REF_NAME": "mtu",
        "CI_COMMIT_SHA": SHA,
    }
    assert origin_of(checkout, environment) == Origin(
        repository="acme/network",
        pull_request="!7",
        url="https://example.org/acme/network/-/merge_requests/7",
        branch="mtu",
        commit=SHA,
    )


def test_every_word_of_a_search_is_part_of_some_name():
    origin = Origin(repository="acme/network", pull_request="#17", branch="Add-VLAN", commit=SHA)
    for search in ("", "NETW", "network#17", "#17 vlan", "db420", "89abcdef", "core-1 acme"):
        assert matches(search, origin, None, "site/core-1"), search
    for search in ("#42", "db", "42", "vlan edge", "17add"):
        assert not matches(search, origin, None, "site/core-1"), search
    assert matches("core", None, "core-1")
