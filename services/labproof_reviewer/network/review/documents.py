"""Everything that a review can be written as. Each is made only when it is asked for."""

from functools import cached_property
from typing import Any

from labproof_reviewer.network.changeset_output import as_document, as_json
from labproof_reviewer.network.drawing.focus import vicinity
from labproof_reviewer.network.drawing.graph import Graph, Mark, Node
from labproof_reviewer.network.drawing.overlay import overlay
from labproof_reviewer.network.reports import Report, as_sarif
from labproof_reviewer.network.review.comment import as_comment
from labproof_reviewer.network.review.engine import Review

_UNCABLED_KINDS = ("pdu", "user", "group")
_MARKS: dict[str, Mark] = {"create": "added", "delete": "removed"}


class Documents:
    def __init__(self, review: Review) -> None:
        self._review = review

    @cached_property
    def graph(self) -> Graph:
        return self.marked_graph(is_whole=False)

    def marked_graph(self, *, is_whole: bool) -> Graph:
        """The cabling, whole or around the change, with the change and its victims marked."""
        review, changeset = self._review, self._review.changeset
        if not changeset.changes:
            return Graph("physical")
        sides = review.base.inventory, review.head.inventory
        cut_off = review.impact.cut_off if review.impact else frozenset()
        changed = {change.element.name for change in changeset.changes}
        near = None if is_whole else vicinity({*changed, *changeset.renames, *cut_off}, sides)
        graph = overlay(*sides, changeset, "physical", within=near)
        for change in changeset.changes:
            if (element := change.element).kind in _UNCABLED_KINDS:
                node = Node(element.name, element.metadata.name, element.kind, element)
                node.mark = _MARKS.get(change.action, "changed")
                graph.nodes.setdefault(node.id, node)
        for name in graph.nodes.keys() & cut_off:
            graph.nodes[name].cut_off = True
        return graph

    def comment(self) -> str:
        return as_comment(self._review, self.graph)

    def plan(self) -> str | None:
        return as_json(self.plan_document) if self.plan_document else None

    @cached_property
    def plan_document(self) -> dict[str, Any] | None:
        review, settings = self._review, self._review.settings
        if review.broken:
            return None
        sides = (settings.base, review.base), (settings.head, review.head)
        return as_document(review.changeset, *sides)

    def sarif(self, *, only_new: bool = False) -> str:
        review, prefix = self._review, self._review.settings.path_prefix
        findings = review.new if only_new else review.findings
        return as_sarif(Report(review.head.inventory, findings, prefix=prefix))
