"""Posts one comment on a pull request, and edits that one ever after."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

import httpx

from labproof import __version__
from labproof.errors import DeniedError, LabproofError, UnavailableError
from labproof.formats.plaintext import one_line, shorten
from labproof_cli.pull_requests import PullRequest

PATIENCE_SECONDS = 150
"""For all the waits together. GitHub asks for a minute when it names no time."""
_UNTOLD_WAIT = 60
_ATTEMPTS = 3

_Comment = dict[str, Any]


class _TransientError(UnavailableError):
    """The request may or may not have taken effect."""


def post(
    pull_request: PullRequest, body: str, sleep: Callable[[float], object] = time.sleep
) -> str:
    """Says whether it was "posted" or "updated". The body's first line is what marks it."""
    with _client(pull_request) as http:
        thread = _Thread(pull_request, http, sleep)
        for attempt in range(1, _ATTEMPTS):
            try:
                return thread.upsert(body)
            except _TransientError:
                sleep(attempt)  # Then look again: posting blindly could make a second comment.
        return thread.upsert(body)


def has_moved_on(pull_request: PullRequest) -> bool:
    """Whether it is known to have another head than the one that the pipeline runs for."""
    if not pull_request.head:
        return False
    with suppress(httpx.HTTPError), _client(pull_request) as http:
        match _json(http.get(pull_request.itself)):
            case {"head": {"sha": str(newest)}} | {"sha": str(newest)}:
                return newest != pull_request.head
    return False


def _client(pull_request: PullRequest) -> httpx.Client:
    headers = {**pull_request.headers, "User-Agent": f"labproof/{__version__}"}
    try:
        return httpx.Client(base_url=pull_request.api, headers=headers, timeout=30)
    except httpx.InvalidURL as error:
        raise LabproofError(f"{pull_request.api!r} is not an address: {error}") from None


class _Thread:
    def __init__(
        self, pull_request: PullRequest, http: httpx.Client, sleep: Callable[[float], object]
    ) -> None:
        self._place, self._http, self._sleep = pull_request, http, sleep
        self._waited = 0.0

    def upsert(self, body: str) -> str:
        place, marker = self._place, body.partition("\n")[0]
        marked = (c for c in self._comments() if str(c.get("body") or "").startswith(marker))
        if own := next(filter(self._may_be_ours, marked), None):
            edit = self._send(
                place.edit_method, f"{place.comment}/{own['id']}", json={"body": body}
            )
            if edit.status_code != httpx.codes.NOT_FOUND:
                self._check(edit)
                return "updated"
        self._check(self._send("POST", place.comments, json={"body": body}))
        return "posted"

    def _comments(self) -> Iterator[_Comment]:
        for page in count(1):
            listing = self._send(
                "GET", self._place.comments, params={"per_page": 100, "page": page}
            )
            self._check(listing)
            if not isinstance(comments := _json(listing), list):
                raise LabproofError(f"{listing.url} did not answer with a list of comments")
            yield from (comment for comment in comments if isinstance(comment, dict))
            if not comments or not ("next" in listing.links or listing.headers.get("x-next-page")):
                return

    def _may_be_ours(self, comment: _Comment) -> bool:
        """Whoever plants the marker in a comment of their own could rewrite the verdict later."""
        author = comment.get("user") or comment.get("author") or {}
        if self._identity.is_success and isinstance(me := _json(self._identity), dict):
            return author.get("id") in (None, me.get("id"))
        # A workflow's token belongs to a bot, and may not ask who it is.
        return self._identity.status_code != httpx.codes.FORBIDDEN or author.get("type") != "User"

    @cached_property
    def _identity(self) -> httpx.Response:
        return self._send("GET", "user")

    def _send(self, method: str, path: str, **content: Any) -> httpx.Response:
        forge = self._place.forge
        while True:
            try:
                response = self._http.request(method, path, **content)
            except httpx.HTTPError as error:
                raise _TransientError(
                    f"{forge} at {self._place.api} did not answer: {error}"
                ) from None
            if response.is_server_error:
                raise _TransientError(f"{forge} answered {_told(response)}")
            if (wait := _rate_limit(response)) is None:
                return response
            if (waited := self._waited + wait) > PATIENCE_SECONDS:
                raise UnavailableError(f"{forge}'s rate limit lasts another {wait:,.0f} s")
            self._waited = waited
            self._sleep(wait)

    def _check(self, response: httpx.Response) -> None:
        place = self._place
        answer = f"{place.forge} answered {_told(response)}"
        if response.status_code in (401, 403, 404):
            raise DeniedError(f"{answer}; {place.token_variable} needs {place.permission}")
        if not response.is_success:
            raise LabproofError(answer)


def _rate_limit(response: httpx.Response) -> float | None:
    """How long to wait, if that is what the response asks."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return max(int(seconds), 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 0) + 1
    limited = response.status_code == 429 or "rate limit" in response.text.lower()
    return _UNTOLD_WAIT if limited else None


def _json(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None


def _told(response: httpx.Response) -> str:
    document = _json(response)
    said = (document.get("message") or document.get("error")) if isinstance(document, dict) else ""
    return f"{response.status_code} ({one_line(shorten(str(said or response.reason_phrase), 200))})"
