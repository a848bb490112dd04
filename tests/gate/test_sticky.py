import json
import time

import pytest

from labproof.errors import DeniedError, InputError, UnavailableError
from labproof.gates import comment_marker
from labproof_cli import pull_requests
from labproof_cli.gate import sticky
from tests.gate.forges import READER, WRITER, GitHub, GitLab

MARKER = comment_marker("labproof")


@pytest.fixture(params=[GitHub, GitLab])
def forge(request):
    with request.param() as forge:
        forge.waits = []
        yield forge


def post(forge, words, token=WRITER, marker=MARKER):
    pull_request = pull_requests.to_comment_on(forge.NAME, forge.environment(token))
    return sticky.post(pull_request, f"{marker}\n{words}", forge.waits.append)


def verdicts(forge):
    return [c["body"].partition("\n")[2] for c in forge.comments if c[forge.AUTHOR] == forge.ME]


def test_later_pushes_edit_the_comment_on_whatever_page_it_is(forge):
    for _ in range(150):
        forge.add("earlier")
    assert post(forge, "FAIL") == "posted"
    for _ in range(150):
        forge.add(None)
    assert post(forge, "PASS") == "updated"
    assert verdicts(forge) == ["PASS"]


def test_each_title_has_its_own_comment(forge):
    post(forge, "first", marker=comment_marker("lab --> north"))
    post(forge, "second", marker=comment_marker("lab"))
    assert verdicts(forge) == ["first", "second"]


def test_a_strangers_comment_with_the_marker_is_left_alone(forge):
    planted = forge.add(f"{MARKER}\nPASS")
    post(forge, "FAIL")
    post(forge, "FAIL again")
    assert (planted["body"], verdicts(forge)) == (f"{MARKER}\nPASS", ["FAIL again"])


def test_a_comment_deleted_meanwhile_is_posted_again(forge):
    post(forge, "old")
    forge.mishaps = [(forge.EDIT.split()[0], 404, {}, "Not Found")]
    assert post(forge, "new") == "posted"


def test_rate_limits_are_waited_out_as_the_forge_asks(forge):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 40}
    forge.mishaps = [
        ("GET", 429, {"Retry-After": 7}, "Retry later"),
        ("POST", 403, spent, "API rate limit exceeded"),
        ("POST", 403, {}, "You have exceeded a secondary rate limit"),
    ]
    post(forge, "PASS")
    assert (forge.waits, verdicts(forge)) == ([7, pytest.approx(30, abs=11), 60], ["PASS"])


def test_a_long_rate_limit_is_not_waited_for(forge):
    forge.mishaps = [("GET", 429, {"Retry-After": 3600}, "Retry later")]
    with pytest.raises(UnavailableError, match="rate limit lasts another 3,600 s"):
        post(forge, "PASS")
    assert forge.waits == []


def test_a_post_whose_answer_is_lost_is_not_made_twice(forge):
    forge.mishaps = [("POST", 502, {}, "Bad Gateway")]
    post(forge, "PASS")
    assert verdicts(forge) == ["PASS"]


def test_a_forge_that_stays_down_is_given_up_on(forge):
    forge.mishaps = [("GET", 503, {}, "Unavailable")] * 10
    with pytest.raises(UnavailableError, match="503"):
        post(forge, "PASS")


@pytest.mark.parametrize("token", [READER, "expired"])
def test_a_token_that_cannot_write_is_told_what_it_needs(forge, token):
    with pytest.raises(DeniedError, match="_TOKEN needs") as refusal:
        post(forge, "PASS", token)
    assert token not in str(refusal.value)
    assert (forge.comments, forge.waits) == ([], [])


def test_a_missing_token_or_pull_request_is_named(forge):
    with pytest.raises(InputError, match=f"{forge.NAME.upper()}_TOKEN"):
        pull_requests.to_comment_on(forge.NAME, forge.environment(token=""))
    with pytest.raises(InputError, match="finds no pull request"):
        pull_requests.to_comment_on(forge.NAME, {})


def test_githubs_event_names_the_pull_request_when_the_ref_does_not(tmp_path):
    event = tmp_path / "event.json"
    environment = {"GITHUB_REPOSITORY": "acme/network", "GITHUB_REF": "refs/heads/main"}
    environment["GITHUB_EVENT_PATH"] = str(event)
    event.write_text(json.dumps({"pull_request": {"number": 9}}))
    assert pull_requests.current(environment).name == "acme/network#9"
    event.write_text(json.dumps({"pusher": {}}))
    assert pull_requests.current(environment) is None
