"""The rules that judge a change, not an inventory. Every command imports this module."""

from collections.abc import Iterable
from typing import Any, Protocol

from ..findings import Problem, rule


class Analysis(Protocol):
    """What these rules ask about a change. `impact.assessment` answers."""

    def cut_off_hosts(self) -> Iterable[Problem]: ...
    def lost_next_hops(self) -> Iterable[Problem]: ...
    def new_single_points(self) -> Iterable[Problem]: ...
    def suppressions(self) -> Iterable[Any]: ...
    def broken_assertions(self) -> Iterable[Problem]: ...
    def fragile_quorums(self) -> Iterable[Problem]: ...
    def stopped_flows(self) -> Iterable[Problem]: ...
    def narrowed_flows(self) -> Iterable[Problem]: ...
    def opened_flows(self) -> Iterable[Problem]: ...
    def shrunk_packets(self) -> Iterable[Problem]: ...
    def unanalysed_edits(self) -> Iterable[Problem]: ...


@rule("LP001", title="host cut off", severity="error")
def host_cut_off(analysis: Analysis) -> Iterable[Problem]:
    """The change cuts a host that still exists off from its subnet, its gateway or the rest of
    the network.

    A VLAN dropped from both ends of a trunk, an uplink shut or removed, and cables swapped into
    the wrong VLANs all leave every file valid. Retiring a host with its cable is no outage, and
    neither is anything about a host that was cut off before.
    """
    return analysis.cut_off_hosts()


@rule("LP002", title="gateway or next hop taken away", severity="error")
def next_hop_taken_away(analysis: Analysis) -> Iterable[Problem]:
    """The change removes or renumbers an address that others use as a gateway or next hop.

    Point them at the new address in the same change, or give the old one to another device in
    the same broadcast domain.
    """
    return analysis.lost_next_hops()


@rule("LP003", title="new single point of failure", severity="warning")
def new_single_point(analysis: Analysis) -> Iterable[Problem]:
    """The change makes a link or device a single point of failure that was not one.

    Everything still works, but a host that existed before can now be cut off by more failures:
    a ring was opened, a second uplink was shut, or a VLAN was left on only one of two trunks.
    """
    return analysis.new_single_points()


@rule("LP004", title="findings hidden", severity="warning")
def findings_hidden(analysis: Analysis) -> Iterable[Any]:
    """The change silences or downgrades a rule, or hides files, and so hides findings.

    It covers `netviz.toml`, `netviz/ignore` annotations, `.netvizignore`, and files moved to
    where nothing is loaded. An edit that hides nothing is not reported. A change cannot silence
    this rule for itself: only the base's settings and `--disable` can.
    """
    return analysis.suppressions()


@rule("LP005", title="assertion broken", severity="error")
def assertion_broken(analysis: Analysis) -> Iterable[Problem]:
    """The change breaks a reachability or VLAN assertion of a test suite.

    `reachable`, `not-reachable`, `path-shorter-than`, `same-vlan` and `distinct-vlan` are graded
    on both sides, and what failed before is left alone. The review lists the other assertions as
    not evaluated.
    """
    return analysis.broken_assertions()


@rule("LP006", title="quorum shares a point of failure", severity="warning")
def quorum_at_risk(analysis: Analysis) -> Iterable[Problem]:
    """The change lets one switch, link or PDU take down a majority of the servers that share a
    `labproof/quorum` label.

    Spread the servers over more switches and PDUs, or give them second links and second feeds.
    """
    return analysis.fragile_quorums()


@rule("LP007", title="traffic stopped", severity="error")
def traffic_stopped(analysis: Analysis) -> Iterable[Problem]:
    """The change stops a flow between two endpoints by routing, or makes a filter leave them with
    no traffic or block a declared service.

    It is only a warning when all that is lost is a router's own addresses, or a part of the
    outside. If the loss is intended, state it with a `not-reachable` assertion. `labproof trace`
    with `--from` shows a flow before and after.
    """
    return analysis.stopped_flows()


@rule("LP008", title="some traffic blocked", severity="warning")
def some_traffic_blocked(analysis: Analysis) -> Iterable[Problem]:
    """The change makes a filter block some of the traffic between two endpoints.

    If that is intended, state it with a `not-reachable` assertion that has the `protocol` and
    `port`. To make the loss of a port an error, list it in the host's `services`.
    """
    return analysis.narrowed_flows()


@rule("LP009", title="traffic let through", severity="warning")
def traffic_let_through(analysis: Analysis) -> Iterable[Problem]:
    """The change makes a filter let through traffic that it blocked, even if only one way.

    If that is intended, state it with a `reachable` assertion. Whatever else the change lets
    through is still reported.
    """
    return analysis.opened_flows()


@rule("LP010", title="largest packet shrinks", severity="warning")
def largest_packet_shrinks(analysis: Analysis) -> Iterable[Problem]:
    """The change shrinks the largest packet that passes between two endpoints.

    An MTU was lowered, or traffic takes a narrower path. Larger packets then pass only if they
    may be fragmented, or if path MTU discovery works.
    """
    return analysis.shrunk_packets()


@rule("LP011", title="change not analysed", severity="warning")
def not_analysed(analysis: Analysis) -> Iterable[Problem]:
    """The change edits something that can affect traffic and that the model does not analyse.

    Examples are a radio's channel, a tunnel's cipher, a configuration line that was not
    understood, and what is announced to an undeclared BGP neighbour. It is also reported when
    routing does not converge. Check such a change by other means.
    """
    return analysis.unanalysed_edits()


RULES = (
    host_cut_off,
    next_hop_taken_away,
    new_single_point,
    findings_hidden,
    assertion_broken,
    quorum_at_risk,
    traffic_stopped,
    some_traffic_blocked,
    traffic_let_through,
    largest_packet_shrinks,
    not_analysed,
)
