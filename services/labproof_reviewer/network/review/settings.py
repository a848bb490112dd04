"""How to judge a change and how to write it up.

These mirror the event's `ReviewOptions`, whose import would cost a local review more time than
the review itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from labproof_reviewer.network.changeset_output import Origin, OriginKind


class Diagram(TypedDict):
    label: str
    url: str | None


@dataclass(frozen=True)
class Settings:
    strict: bool = False
    disable: Sequence[str] = ()
    renames: bool = True
    impact: bool = True
    policy: Literal["head", "base"] = "head"
    title: str | None = None
    max_changes: int = 40
    max_findings: int = 25
    base_name: str = "base"
    base_kind: OriginKind = "folder"
    head_name: str = "head"
    head_kind: OriginKind = "folder"
    behind: int = 0
    path_prefix: str = ""
    repository_url: str | None = None
    head_sha: str | None = None
    rules_url: str | None = None
    artifact_url: str | None = None
    artifact_name: str | None = None
    diagrams: Sequence[Diagram] = ()

    @property
    def heading(self) -> str:
        return self.title or "labproof"

    @property
    def base(self) -> Origin:
        return Origin(self.base_kind, self.base_name)

    @property
    def head(self) -> Origin:
        return Origin(self.head_kind, self.head_name)
