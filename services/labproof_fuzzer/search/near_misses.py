"""A guide that looks for the situations in which Raft's rules are all that prevents a violation.

It notes only turning points, such as an election, a truncation or a restart, and how the node then
stands to each other node, one at a time. So there are few places to reach, the common ones are soon
known, and one that is still new later in a campaign is rare.
"""

from labproof_fuzzer.protocol import ANSWER, DISK, MEMBERS, STATE, Event, Log

Visits = dict[int, int]

ROLES = {"down": 0, "follower": 1, "pre-candidate": 2, "candidate": 3, "leader": 4}
_DOWN, _LEADER = ROLES["down"], ROLES["leader"]
_RECONFIGURES, _ANSWERS = -1, -2


class _View:
    __slots__ = ("commit", "lags", "last", "last_term", "log", "members", "offset", "role", "term")

    def __init__(self) -> None:
        self.role = self.term = self.commit = self.offset = self.last = self.last_term = 0
        self.log: Log = []
        self.lags = False
        self.members: Event = []

    def term_at(self, index: int) -> int:
        return self.log[index - self.offset - 1][0] if self.offset < index <= self.last else 0


def near_misses(events: list[Event], nodes: int) -> Visits:
    views = [_View() for _ in range(nodes)]
    visits: Visits = {}
    for event in events:
        kind, view, turn = event[0], views[event[2] - 1], None
        if kind == STATE:
            turn = _change(view, event, nodes)
        elif kind == DISK:
            view.lags = event[3] is not None
        elif kind == MEMBERS:
            if view.members and view.members != event[3:]:
                turn = (
                    _RECONFIGURES,
                    view.role,
                    len(event[3]),
                    bool(event[4]),
                    event[2] in event[3],
                )
            view.members = event[3:]
        elif kind == ANSWER:
            turn = (_ANSWERS, view.role)
        if turn:
            for place in _places(turn, view, views):
                visits.setdefault(hash(place), event[1])
    return visits


def _change(view: _View, event: Event, nodes: int) -> tuple[int, ...] | None:
    """Bring the view up to date, and say what kind of turning point this is, if any."""
    _, _, _, name, term, _, commit, log, in_flight, offset = event
    was, role, old_term, advanced = view.role, ROLES[name], view.term, commit > view.commit
    truncated = compacted = False
    if log is not None:
        last, last_term, compacted = view.last, view.last_term, offset != view.offset
        view.log, view.offset, view.last = log, offset, offset + len(log)
        view.last_term = log[-1][0] if log else 0
        truncated = last > offset and view.term_at(last) != last_term
    view.role, view.term, view.commit = role, term, commit
    if role == _LEADER and (was != _LEADER or advanced):
        # What is still in flight at an election was sent in an older term, or in answer to one.
        return (was, role, in_flight > 2 * nodes)
    if truncated or compacted or (was != role and {was, role} & {_DOWN, _LEADER}):
        return (was, role, term != old_term, truncated, compacted)
    return None


def _places(turn: tuple[int, ...], me: _View, views: list[_View]) -> list[tuple[int, ...]]:
    pending = me.term_at(me.commit + 1)
    copies = sum(view.term_at(me.commit + 1) == pending for view in views) if pending else 0
    # An uncommitted entry, of an old term or not, on a majority or not.
    turn = (*turn, me.lags, bool(pending), 0 < pending < me.term, 2 * copies > len(views))
    places = []
    for other in views:
        if other is not me:
            shared = min(me.last, other.last)
            mine, theirs = me.term_at(shared), other.term_at(shared)
            places.append(
                (
                    *turn,
                    other.role == _LEADER,
                    other.term > me.term,
                    _compare(mine, theirs) if mine and theirs else 0,
                    _compare(me.last, other.last),
                    other.commit > me.commit,
                    other.members != me.members,
                )
            )
    return places


def _compare(one: int, other: int) -> int:
    return 1 if one > other else 2 if one < other else 0
