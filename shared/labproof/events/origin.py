"""Where a change comes from, and searching by it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from labproof.messages import Message

MAX_NAME = 256
MAX_URL = 2048
# A shorter word, such as "db" or "42", is part of many commits by chance.
_SHORTEST_COMMIT = 4

_Name = Annotated[str, StringConstraints(max_length=MAX_NAME)]
SearchText = Annotated[
    str,
    StringConstraints(max_length=MAX_NAME),
    Field(description="Words, each of which must be part of some name. Case is ignored."),
]


class Origin(Message):
    """Where a change comes from, as its requester says. It proves nothing."""

    repository: _Name | None = Field(None, description="Such as acme/network.")
    pull_request: _Name | None = Field(None, description="Such as #42, or !42 on GitLab.")
    url: str | None = Field(None, max_length=MAX_URL, description="The pull request's page.")
    branch: _Name | None = None
    commit: _Name | None = None


def matches(search: str, origin: Origin | None, *names: str | None) -> bool:
    """Whether each word of `search` is part of the origin, or of one of the other `names`."""
    origin = origin or Origin()
    place = f"{origin.repository or ''}{origin.pull_request or ''}"
    text = "\n".join(filter(None, (place, origin.branch, *names))).casefold()
    commit = (origin.commit or "").casefold()
    return all(
        word in text or (len(word) >= _SHORTEST_COMMIT and word in commit)
        for word in search.casefold().split()
    )
