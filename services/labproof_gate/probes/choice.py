"""Chooses the flows to probe: those that changed, those that are asserted, and a sample."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pydantic import ValidationError

from labproof.formats.plaintext import counted
from labproof_gate.inventories import InventoryChange
from labproof_gate.probes.assertions import Claim, claims_of
from labproof_gate.probes.flows import ChosenFlow, FlowList, Why
from labproof_gate.probes.prediction import predict
from labproof_gate.probes.vicinity import Vicinity
from labproof_gate.probes.warned import WarnedLosses
from labproof_network.forwarding.dataplane import DataPlane, Drop, Endpoint, Packet, Trace
from labproof_network.forwarding.dataplane.difference import flow_changes
from labproof_network.forwarding.dataplane.examples import Example, example_of
from labproof_network.forwarding.dataplane.headers import CLIENT_PORT, CLIENT_PORTS, ip_of
from labproof_network.forwarding.dataplane.packets import PacketSpace, TooComplexError, overlaps
from labproof_network.forwarding.dataplane.pairing import Pairing
from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import selection

MAX_CHANGED = 500
PAIRS_OF_A_CAUSE = 8
PAIRS_OF_AN_ASSERTION = 25
PAIRS_NEAR_THE_CHANGE = 40
PAIRS_ELSEWHERE = 20
_SERVICES_OF_A_TARGET = 3
_TRIES_FOR_A_DEVICE = 8
_FILTERS = ("firewall", "zones", "access_lists")
_USUAL_PORTS = {"tcp": 443, "udp": 53}
_DOCUMENTATION = {4: 0xC6336463, 6: 0x20010DB8 << 96 | 0x99}
"""198.51.100.99 and 2001:db8::99 stand for the outside."""

_Service = tuple[str, int | None]
_Pair = tuple[Endpoint, Endpoint]


def has_base(change: InventoryChange) -> bool:
    return bool(change.base.devices) and not change.base.errors


def choose_flows(change: InventoryChange, warned: WarnedLosses) -> FlowList:
    """The same change always gives the same flows."""
    found = _Found(list(claims_of(change.head)), warned)
    for family in sorted({prefix.version for _, prefix in change.network.topology.subnets}):
        try:
            _FamilyChoice(change, family, found).choose()
        except TooComplexError:
            found.gaps.append(f"the IPv{family} flows are too complex for the model to compare")
    return FlowList(
        flows=tuple(found.flows.values()),
        ends=tuple(sorted(found.ends)),
        witnessed=tuple(sorted(found.witnessed)),
        gaps=tuple(dict.fromkeys(found.gaps)),
        notes=tuple(dict.fromkeys(found.notes)),
    )


class _Found:
    def __init__(self, claims: Sequence[Claim], warned: WarnedLosses) -> None:
        self.claims, self.warned = claims, warned
        self.flows: dict[Packet, ChosenFlow] = {}
        self.ends: set[str] = set()
        self.witnessed: set[str] = set()
        self.gaps: list[str] = []
        self.notes: list[str] = []


class _FamilyChoice:
    def __init__(self, change: InventoryChange, family: int, found: _Found) -> None:
        self._change, self._family, self._found = change, family, found
        self._touched = {device.element for device in change.devices}
        self._random = random.Random(family)
        self._after, base = change.network.dataplane(family), change.network.base
        self._before = base.dataplane(family) if base and has_base(change) else None
        self._probed: set[Endpoint] = set()
        self._formerly: dict[Endpoint, Endpoint] = {}
        self._pairing = self._before and Pairing(self._before, self._after, self._node_after)
        if self._pairing:
            self._formerly = {new: old for old, new in self._pairing.successors.items()}
        self._on_device: dict[Node | None, list[Endpoint]] = defaultdict(list)
        for endpoint in self._after.endpoints.devices.values():
            self._on_device[endpoint.node].append(endpoint)

    def choose(self) -> None:
        examples = list(islice(self._changed(), MAX_CHANGED + 1))
        if len(examples) > MAX_CHANGED:
            self._found.gaps.append(f"the flows that change beyond the first {MAX_CHANGED}")
        for example in examples[:MAX_CHANGED]:
            self._add("changed", example)
        for claim in self._found.claims:
            self._add_claim(claim)
        for source, target in self._sample():
            for service in self._services(target):
                self._add("sampled", self._example(source, target, service))
        self._witness_each_device()

    def _witness_each_device(self) -> None:
        """A sample can miss a changed device, so such a one gets a ping: one that works, if any."""
        senders = [each for each in self._after.endpoints if each.kind != "outside"]
        vicinity = Vicinity(self._change.head, senders)
        for device in (each for each in self._change.devices if each.fields):
            near = vicinity.witnesses(device.element)
            if self._probed.isdisjoint(near):
                pairs = self._pairs(near, senders, _TRIES_FOR_A_DEVICE)
                pings = [self._example(*pair, ("icmp", None)) for pair in pairs]
                working = [each for each in pings if each.after and each.after.works]
                for ping in (working or pings)[:1]:
                    self._add("sampled", ping)
            if not self._probed.isdisjoint(near):
                self._found.witnessed.add(device.name)

    def _changed(self) -> Iterator[Example]:
        if not self._before:
            return
        for change in flow_changes(PacketSpace(), (self._before, self._after), self._node_after):
            for block in islice(change.blocks(), PAIRS_OF_A_CAUSE):
                yield example_of(block)

    def _node_after(self, node: Node) -> Node | None:
        name = self._change.changeset.renames.get(node.name, node.name)
        return found if isinstance(found := self._change.head.elements.get(name), Node) else None

    def _add_claim(self, claim: Claim) -> None:
        said, broken = claim.assertion, 0
        sources, targets = self._holders(claim.sources), self._holders(claim.targets)
        named = {holder: end for end in claim.targets for holder in self._holders([end])}
        pairs = self._pairs(sources, targets, PAIRS_OF_AN_ASSERTION)
        for source, target in pairs:
            services = self._services(target)
            if said.protocol:
                offered = [each for each in services if each[0] == said.protocol and not said.port]
                services = offered or [
                    (said.protocol, said.port or _USUAL_PORTS.get(said.protocol))
                ]
            address = _address_named(named[target], target)
            examples = [self._example(source, target, each, address) for each in services]
            broken += claim.forbids == any(each.after and each.after.works for each in examples)
            for example in examples:
                self._add("asserted", example)
        if len(sources) * len(targets) > len(pairs) == PAIRS_OF_AN_ASSERTION:
            self._found.notes.append(f"'{claim.title}' is probed for {len(pairs)} of its pairs")
        if broken:
            self._found.notes.append(
                f"the IPv{self._family} probes do not bear out '{claim.title}' for "
                f"{counted(broken, 'pair')}, and the model does not expect them to"
            )

    def _holders(self, ends: Iterable[selection.Endpoint]) -> list[Endpoint]:
        return [
            holder
            for end in ends
            for holder in self._on_device.get(end.node, ())
            if not end.port or _address_named(end, holder)
        ]

    def _sample(self) -> list[_Pair]:
        everyone = list(self._after.endpoints)
        senders = [each for each in everyone if each.kind != "outside"]
        near = [each for each in senders if each.node in self._touched]
        # A switch has no address of its own, but the hosts on its ports depend on it.
        runs = ((run.a.owner, run.b.owner) for run in self._change.head.runs)
        beside = {end for ends in runs if not self._touched.isdisjoint(ends) for end in ends}
        near += [each for each in senders if each.node in beside - self._touched]
        half = PAIRS_NEAR_THE_CHANGE // 2
        pairs = self._pairs(near, everyone, half) + self._pairs(senders, near, half)
        return pairs + self._pairs(senders, everyone, PAIRS_ELSEWHERE)

    def _pairs(self, sources: list[Endpoint], targets: list[Endpoint], most: int) -> list[_Pair]:
        count = len(sources) * len(targets)
        drawn = self._random.sample(range(count), min(count, 2 * most))
        pairs = ((sources[n // len(targets)], targets[n % len(targets)]) for n in drawn)
        return list(islice(((a, b) for a, b in pairs if a is not b), most))

    def _services(self, target: Endpoint) -> list[_Service]:
        is_device = target.node and target.kind != "subnet"
        declared = getattr(target.node.spec, "services", None) if target.node and is_device else ()
        offered = [(each.protocol, each.port) for each in declared or ()]
        return [("icmp", None), *offered[:_SERVICES_OF_A_TARGET]]

    def _example(
        self, source: Endpoint, target: Endpoint, service: _Service, to: IPAddress | None = None
    ) -> Example:
        to = to or self._address(target)
        after = self._trace(self._after, source, to, service)
        old_source, old_target = self._formerly.get(source), self._formerly.get(target)
        if not (self._before and self._pairing and old_source and old_target):
            return Example(source, target, None, after)
        value = self._pairing.formerly.get(int(to), int(to))
        before = None
        if overlaps(self._pairing.kept[old_target], value, value):
            before = self._trace(self._before, old_source, ip_of(self._family, value), service)
        return Example(source, target, before, after)

    def _address(self, endpoint: Endpoint) -> IPAddress:
        if endpoint.kind in ("host", "router"):
            return endpoint.holdings[0][1].ip
        value = _DOCUMENTATION[self._family]
        is_held = overlaps(endpoint.addresses, value, value)
        return ip_of(self._family, value if is_held else endpoint.addresses[-1][1])

    def _trace(self, plane: DataPlane, sender: Endpoint, to: IPAddress, service: _Service) -> Trace:
        source = self._address(sender) if sender.kind == "subnet" else plane.source_for(sender, to)
        return plane.trace_from(sender, Packet(source, to, *service, service[1] and CLIENT_PORT))

    def _add(self, why: Why, example: Example) -> None:
        source, target, before, after = example
        trace = after or before
        if not trace or trace.packet in self._found.flows:
            return
        packet = trace.packet
        if why == "sampled" and packet.source == packet.destination:
            return
        service = f"{packet.protocol}/{packet.port}" if packet.port else packet.protocol
        if packet.source_port not in (None, CLIENT_PORT):
            service += f" from port {packet.source_port}"
        title = f"{_name(source, packet.source)} to {_name(target, packet.destination)}, {service}"
        try:
            sides = predict(self._before, before), predict(self._after, after)
        except ValidationError:
            self._found.gaps.append(f"{title}, as the twin sends only ICMP, TCP and UDP")
            return
        is_stopped = bool(before and before.works and after and not after.works)
        self._found.flows[packet] = ChosenFlow(
            title=title,
            why=why,
            before=sides[0],
            after=sides[1],
            may_be_lost=is_stopped and self._is_intended(example, packet),
        )
        self._probed.update((source, target) if after else ())
        self._found.ends.update(end.node.name for end in (source, target) if end.node)
        self._found.ends.update(name for side in sides if side for name in side.receivers)

    def _is_intended(self, example: Example, packet: Packet) -> bool:
        """The review graded this loss and let it pass, or an assertion states it.

        A review never fails for what only a router loses, or a client with a server's port: a
        filter on a port also stops the replies to those.
        """
        source, target, _, after = example
        port = packet.source_port or CLIENT_PORT
        is_minor = "router" in (source.kind, target.kind) or not overlaps(CLIENT_PORTS, port, port)
        if is_minor or self._found.warned.include(source, target):
            return True
        claims = self._found.claims
        if any(each.excuses(source.node, target.node, packet) for each in claims):
            return True
        whole = (each for each in claims if not each.assertion.protocol)
        is_way_back = any(each.excuses(target.node, source.node, packet) for each in whole)
        return is_way_back and self._is_parted(target, source) and not self._is_blocked_anew(after)

    def _is_parted(self, source: Endpoint, target: Endpoint) -> bool:
        """By this very change. An isolation that held already says nothing of the way back."""
        examples = (self._example(source, target, each) for each in self._services(target))
        return any(old and new and old.works and not new.works for *_, old, new in examples)

    def _is_blocked_anew(self, trace: Trace | None) -> bool:
        """A filter can part two hosts one way only, so an edited one must say both ways."""
        end = trace.failure.end if trace and trace.failure else None
        if not (isinstance(end, Drop) and end.reason == "filtered"):
            return False
        new = end.instance.host
        old = self._change.base.elements.get(new.name)
        return not old or any(
            getattr(old.spec, key, None) != getattr(new.spec, key) for key in _FILTERS
        )


def _address_named(end: selection.Endpoint, holder: Endpoint) -> IPAddress | None:
    held = (address.ip for port, address in holder.holdings if port is end.port)
    return next((ip for ip in held if end.ip in (None, ip)), None)


def _name(endpoint: Endpoint, address: IPAddress) -> str:
    is_device = endpoint.kind in ("host", "router")
    return f"{endpoint.node.name} ({address})" if endpoint.node and is_device else str(address)
