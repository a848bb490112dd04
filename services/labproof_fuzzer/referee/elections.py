"""The rules of terms, votes and elections."""

from collections import defaultdict

from labproof_fuzzer.referee.history import History, Node, names


class ElectionRules:
    def __init__(self, history: History) -> None:
        self._history = history
        self._leaders: dict[int, int] = {}
        self._votes: dict[tuple[int, int], int] = {}
        """By term and voter."""
        self._supporters: dict[tuple[int, int], set[int]] = defaultdict(set)
        """By term and candidate."""

    def term_fell(self, node: Node, term: int) -> None:
        if node.role != "down":
            summary = f"n{node.id}'s term fell from {node.term} to {term}"
            self._history.flag("monotonic-term", summary)
        elif term < (stored := node.disk[0] if node.disk else node.term):
            summary = f"n{node.id}'s term fell from {stored} to {term} when it restarted"
            self._history.flag("monotonic-term", summary, "restart")
        elif led := [t for t, leader in self._leaders.items() if leader == node.id and t > term]:
            # It can lead that term again, and give other entries the same index and term.
            summary = f"n{node.id} led term {led[-1]}, and restarted in term {term}"
            self._history.flag("monotonic-term", summary, "leader")

    def vote_stored(self, voter: int, term: int, vote: int) -> None:
        """A vote that has not reached the disk must not count, and so may be forgotten."""
        if vote:
            self._supporters[term, vote].add(voter)
            if (first := self._votes.setdefault((term, voter), vote)) != vote:
                summary = f"n{voter} voted for n{first} and for n{vote} in term {term}"
                self._history.flag("single-vote", summary)

    def elected(self, node: Node) -> None:
        if (rival := self._leaders.setdefault(node.term, node.id)) != node.id:
            summary = f"n{rival} and n{node.id} were both elected in term {node.term}"
            self._history.flag("election-safety", summary)
        supporters = self._supporters[node.term, node.id]
        # A target whose leader has no vote of its own does not report votes.
        if node.vote == node.id and not self._history.is_quorum(node, supporters):
            summary = (
                f"n{node.id} leads term {node.term} with the stored votes of only "
                f"{names(supporters)}, among {node.members}"
            )
            self._history.flag("election-safety", summary, "minority")
