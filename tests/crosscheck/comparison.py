"""Asks the model and the twin about the same flows, and the review about the edit."""

from collections import Counter
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import pairwise
from typing import NamedTuple

from labproof.twins import Flow, FlowResult
from labproof_landscape.twin.blueprint import OUTSIDE, UNLISTED
from labproof_landscape.twin.design import design
from labproof_landscape.twin.machine import TwinError
from labproof_landscape.twin.twin import start_twin
from labproof_network.forwarding.dataplane.ends import trace_between
from labproof_network.forwarding.dataplane.ranges import overlaps
from labproof_network.inventory import ParseCache, memory_tree
from labproof_reviewer.network.impact.change import NetworkChange
from labproof_reviewer.network.review.engine import Snapshot, review
from labproof_reviewer.network.review.settings import Settings
from labproof_reviewer.network.trace_output import TraceReport
from tests.crosscheck.open_choices import choices_of, told

_FLAPPING_SECONDS = 60


@dataclass
class Outcome:
    """`problems` is empty only if every flow was probed on both sides, and all agree."""

    counts: Counter = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Observed(NamedTuple):
    """What one twin showed. It has no `results` if its routing never settled."""

    results: list[FlowResult] | None
    choices: dict


async def crosscheck(case):
    outcome = Outcome()
    reviewed = review_of(case)
    flows = list(dict.fromkeys([*case.flows, *_examples(reviewed)]))
    seen = []
    for side, network in _sides(reviewed):
        try:
            seen.append(await observe(network, flows))
        except TwinError as error:
            outcome.problems.append(f"{side}: nothing was probed: {error}")
            return outcome
    with told(*(each.choices for each in seen)):
        if any(each.choices for each in seen):
            reviewed = review_of(case)
        for (side, network), observed in zip(_sides(reviewed), seen, strict=True):
            compare_network(side, network, observed, outcome)
    before, after = (each.results for each in seen)
    if before is not None and after is not None:
        lost = [old.flow for old, new in zip(before, after, strict=True) if _is_lost(old, new)]
        compare_verdict(case, reviewed, lost, outcome)
    elif after is None and not any("does not converge" in each.message for each in reviewed.new):
        outcome.problems.append("the head never settles, and the review does not say so")
    else:
        outcome.counts["edits of a network that never settles"] += 1
    return outcome


def _sides(reviewed):
    change = NetworkChange(reviewed.base.network, reviewed.head.network, {})
    return ("base", change.before), ("head", change.after)


def _is_lost(old, new):
    """So is one that loses its last working path, or that NAT gives to another device."""
    was, now = ({p.hops[-1].device for p in each.paths if p.delivered} for each in (old, new))
    return bool(was - now) or (old.delivered and not new.delivered)


def review_of(case):
    trees = (memory_tree({"net.yaml": text}) for text in (case.base, case.head))
    base, head = (Snapshot(tree, ParseCache()) for tree in trees)
    assert [*base.inventory.errors, *head.inventory.errors] == []
    return review(base, head, Settings())


def _examples(reviewed):
    """The review reasons over all ports and addresses, so the flows that it names are added."""
    for example in reviewed.impact.flows:
        source, destination, protocol, port, _ = (example.before or example.after).packet
        if protocol in ("icmp", "tcp", "udp"):
            yield Flow(
                source=str(source), destination=str(destination), protocol=protocol, port=port
            )


async def observe(network, flows):
    base = network.base.inventory if network.base else None
    async with start_twin(*design(network.inventory, base=base)) as twin:
        if network.routing.unsettled and (await twin.converge(_FLAPPING_SECONDS)).problems:
            return Observed(None, {})
        await twin.settle()
        return Observed(await twin.probe(flows), await choices_of(twin, network.routing))


def compare_network(side, network, observed, outcome):
    problems = len(outcome.problems)
    if observed.results is None:
        outcome.counts["networks that never settle"] += 1
        return
    if network.routing.unsettled:
        outcome.problems.append(f"{side}: routing converges only on the twin")
    compare_flows(side, network, observed.results, outcome)
    if len(outcome.problems) == problems:
        outcome.counts[
            "networks that agree" + ", given FRR's choices" * bool(observed.choices)
        ] += 1


def compare_flows(side, network, results, outcome):
    for result in results:
        flow = result.flow
        if result.delivered is None:
            outcome.counts["not probed"] += 1
            outcome.problems.append(f"{side}: {_words(flow)} was not probed: {result.reason}")
            continue
        trace = _trace(network, flow)
        if difference := _difference(trace, result):
            outcome.counts["differ"] += 1
            title = f"{side}: {_words(flow)}: {difference}"
            outcome.problems.append(
                f"{title}\nmodel: {_model_text(trace)}\ntwin: {_twin_text(result)}"
            )
        else:
            outcome.counts["delivered" if result.delivered else "lost"] += 1


def _trace(network, flow):
    """None for a flow from the outside when it has no way in, which the review takes as lost."""
    source = ip_address(flow.source)
    endpoints = network.dataplane(source.version).endpoints
    if not endpoints.exits and overlaps(endpoints.outside.addresses, int(source), int(source)):
        return None
    return trace_between(network.dataplane, flow.source, flow.destination, flow.protocol, flow.port)


def _difference(trace, result):
    if not (trace and trace.works):
        return "it works only on the twin" if result.delivered else None
    if not result.delivered:
        return "it works only in the model"
    model = _links([hop.device.name for hop in path.hops] for path in trace.paths)
    twin = _links([hop.device for hop in path.hops] for path in result.paths)
    return "it takes other paths" if model != twin else None


def _links(paths):
    """Each step from one declared device to the next. The model has no hop for a stand-in."""
    steps = (step for path in paths for step in pairwise(path))
    return {(a, b) for a, b in steps if a != b and not {a, b} & {OUTSIDE, UNLISTED}}


def compare_verdict(case, reviewed, lost, outcome):
    examples = set(_examples(reviewed))
    between_hosts = [flow for flow in lost if {flow.source, flow.destination} <= case.hosts]
    is_outage = any({f.source, f.destination} <= case.endpoints or f in examples for f in lost)
    errors = [each for each in reviewed.new if (each.rule, each.severity) == ("LP007", "error")]
    if between_hosts and reviewed.verdict == "passed":
        outcome.problems.append(f"the review passed, and the twin lost {_words(between_hosts[0])}")
    elif errors and not is_outage:
        outcome.problems.append(f"the twin lost nothing, and LP007 says: {errors[0].message}")
    else:
        outcome.counts["verdicts that agree"] += 1
    outcome.counts["edits that lose a flow between hosts"] += bool(between_hosts)


def _words(flow):
    return f"{flow.source} -> {flow.destination} {flow.protocol}" + f"/{flow.port}" * bool(
        flow.port
    )


def _twin_text(result):
    ways = (([h.device for h in p.hops], [h.device for h in p.reply_hops]) for p in result.paths)
    requests, replies = zip(*ways, strict=True)
    return _paths_text(result.reason, requests, replies)


def _model_text(trace):
    if trace is None:
        return "the outside has no way in"
    verdict = TraceReport(trace, one_way=not trace.needs_reply, is_unsettled=False).verdict
    ways = trace.paths, trace.replies if trace.needs_reply else ()
    return _paths_text(verdict, *([[h.device.name for h in p.hops] for p in way] for way in ways))


def _paths_text(verdict, requests, replies):
    ways = {"request": requests, "reply": replies}
    lines = (f"  {way}: {' > '.join(path)}" for way in ways for path in ways[way] if path)
    return "\n".join([verdict, *dict.fromkeys(lines)])
