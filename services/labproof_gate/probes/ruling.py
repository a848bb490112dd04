"""What a twin's answers mean, beside the model's."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from labproof.formats.plaintext import counted, first_lines, shorten
from labproof.formats.verdict import Outcome
from labproof.twins import FlowResult
from labproof_gate.probes.flows import ChosenFlow, FlowList, Prediction

_MAX_FINDINGS = 50
_WIDTH = 900
_LOST, _DISPUTED, _UNPROBED, _INTENDED = (
    "lost",
    "the twin and the model disagree",
    "not probed",
    "lost as intended",
)
_VERDICTS: dict[str, Outcome] = {
    _LOST: "FAIL",
    _DISPUTED: "INCONCLUSIVE",
    _UNPROBED: "INCONCLUSIVE",
}


class Ruling(NamedTuple):
    verdict: Outcome
    reason: str
    findings: tuple[str, ...]
    delivered: tuple[int, ...]


def rule(
    flows: FlowList,
    answers: Mapping[int, FlowResult],
    *,
    is_head: bool,
    worked_before: Container[int] = (),
    is_partial: bool = False,
) -> Ruling:
    """A flow is lost only if the twin of the base was seen to deliver it: see `worked_before`.

    On a twin that `is_partial` the model must say so too, as a route may need a missing router.
    """
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    delivered, sent = [], flows.on(is_head)
    for at, (place, chosen, side) in enumerate(sent):
        answer = answers.get(at)
        if answer is None or answer.delivered is None:
            found[_UNPROBED].append((chosen.title, answer.reason if answer else "it has no answer"))
            continue
        if chosen.must_be_accepted(is_head) and answer.delivered:
            answer = _unless_refused(answer)
        delivered += [place] * bool(answer.delivered)
        is_lost = is_head and place in worked_before and not answer.delivered
        is_doubtful = is_partial and side.works and not answer.delivered
        if kind := _kind(chosen, side, answer, is_lost and not is_doubtful):
            paths = f"on the twin {_path(answer)}; in the model {side.path}"
            paths += "; the twin may lack a router that it needs" * is_doubtful
            found[kind].append((chosen.title, paths))
    found[_UNPROBED] += [(gap, "") for gap in flows.gaps if is_head]
    # What was not probed in full comes before the intended losses, which could crowd it out.
    notes = flows.notes if is_head else ()
    lines = [*_lines(found, *_VERDICTS), *notes, *_lines(found, _INTENDED)]
    findings = first_lines(lines, _MAX_FINDINGS)
    for kind, verdict in _VERDICTS.items():
        if found[kind]:
            first, *others = (title for title, _ in found[kind])
            more = f" (and {len(others)} more)" if others else ""
            return Ruling(verdict, f"{kind}: {first}{more}", findings, tuple(delivered))
    whys = Counter(chosen.why for _, chosen, _ in sent)
    reason = (
        f"{counted(len(sent), 'flow')} as in the model, {len(delivered)} delivered "
        f"({', '.join(f'{count} {why}' for why, count in whys.items())})"
    )
    return Ruling("PASS", reason, findings, tuple(delivered))


def _unless_refused(answer: FlowResult) -> FlowResult:
    """A reset shows that the network carries a flow, but not that it reaches its service."""
    if not (refused := [path for path in answer.paths if path.listening is False]):
        return answer
    update = {"delivered": False, "reason": "it ends at a closed port", "paths": refused}
    return answer.model_copy(update=update)


def _lines(found: Mapping[str, list[tuple[str, str]]], *kinds: str) -> list[str]:
    return [
        shorten(f"{kind}: {title}" + f": {detail}" * bool(detail), _WIDTH)
        for kind in kinds
        for title, detail in found[kind]
    ]


def _kind(chosen: ChosenFlow, side: Prediction, answer: FlowResult, is_lost: bool) -> str | None:
    if is_lost and not chosen.may_be_lost:
        return _LOST
    # Without its destination NAT a flow can still be answered, by the router itself.
    receivers = {path.hops[-1].device for path in answer.paths if path.delivered and path.hops}
    is_diverted = bool(side.receivers) and not receivers.issubset(side.receivers)
    # One that is lost on the way to a rule says nothing of that rule.
    seen = {hop.device for path in answer.paths for hop in (*path.hops, *path.reply_hops)}
    is_lost_early = bool(side.stopped_by) and seen.isdisjoint(side.stopped_by)
    if answer.delivered != side.works or is_diverted or is_lost_early:
        return _DISPUTED
    return _INTENDED if is_lost else None


def _path(answer: FlowResult) -> str:
    ending = "delivered" if answer.delivered else answer.reason
    if not answer.paths:
        return f"({ending})"
    path = answer.paths[0]
    is_reply = path.arrived and not path.delivered
    hops = " > ".join(hop.device for hop in (path.reply_hops if is_reply else path.hops))
    return f"{'the reply goes ' * is_reply}{hops} ({ending})"
