"""Chooses the flows to probe: those that changed, are asserted or use an edit, and a sample."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice

from labproof.formats.plaintext import counted, first_few
from labproof_gate.inventories import InventoryChange
from labproof_gate.probes.aiming import USUAL_PORTS, Aiming
from labproof_gate.probes.edits import Edit, edits_of
from labproof_gate.probes.extent import affected_routers, every_router, reflectors_of
from labproof_gate.probes.flows import FlowList, Why
from labproof_gate.probes.listing import Listing, devices_of
from labproof_gate.probes.review import Warnings
from labproof_gate.probes.sides import Service, Sides
from labproof_gate.probes.vicinity import Vicinity
from labproof_network.forwarding.dataplane import Endpoint
from labproof_network.forwarding.dataplane.examples import Example, example_of
from labproof_network.forwarding.dataplane.packets import TooComplexError
from labproof_network.inventory import Node
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import selection
from labproof_network.topology.statements import Statement, flow_statements

MAX_CHANGED = 500
PAIRS_OF_A_CAUSE = 8
PAIRS_OF_AN_ASSERTION = 25
PAIRS_NEAR_THE_CHANGE = 40
PAIRS_ELSEWHERE = 20
ROUTERS_FOR_THE_SAMPLE = 60
"""The sample makes no twin larger than this."""
_SERVICES_OF_A_TARGET = 3
_TRIES_FOR_A_DEVICE = 8
_MAX_NAMED = 5

_Pair = tuple[Endpoint, Endpoint]


def choose_flows(change: InventoryChange, warnings: Warnings) -> FlowList:
    """The same change always gives the same flows."""
    found, statements = _Found(change, warnings), list(flow_statements(change.head))
    found.gaps += (
        f"'{e.title}', as it cannot be read: {e.problem}" for e in statements if e.problem
    )
    for family in sorted({prefix.version for _, prefix in change.network.topology.subnets}):
        try:
            _FamilyChoice(change, family, found).choose(statements)
        except TooComplexError:
            found.gaps.append(f"the IPv{family} flows are too complex for the model to compare")
    idle = (each for each in statements if not (each.problem or id(each) in found.stated))
    found.notes += (f"'{e.title}' is not probed, as it names no two addresses" for e in idle)
    return FlowList(
        flows=tuple(found.flows.values()),
        devices=tuple(sorted(found.devices | reflectors_of(change, found.devices))),
        witnessed=tuple(sorted(found.witnessed)),
        unused=found.unused(),
        gaps=tuple(dict.fromkeys(found.gaps)),
        notes=tuple(dict.fromkeys([*found.notes, *found.limits()])),
    )


class _Found(Listing):
    """What the families share."""

    def __init__(self, change: InventoryChange, warnings: Warnings) -> None:
        super().__init__(warnings)
        self.routers = every_router(change)
        self.devices |= self.routers if warnings.is_unanalysed else affected_routers(change)
        self.witnessed: set[str] = set()
        self.stated: set[int] = set()
        self.edits: dict[tuple[str, str, Hashable], list[Edit]] = defaultdict(list)
        self.idle: list[str] = []
        """New entries that discard traffic which this network cannot have."""
        self.wide_causes = self.distant_flows = 0
        self.with_more_services: set[str] = set()

    def unused(self) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for (device, field, _), edits in self.edits.items():
            if not any(map(self.uses, edits)):
                found.setdefault(device, {}).setdefault(field, edits[-1].title)
        return found

    def limits(self) -> Iterator[str]:
        if self.idle:
            names = first_few(self.idle, _MAX_NAMED)
            yield f"not probed, as it discards only addresses that nobody here has: {names}"
        if self.wide_causes:
            places = counted(self.wide_causes, "place")
            yield f"at {places} where flows change, only {PAIRS_OF_A_CAUSE} examples are probed"
        if self.with_more_services:
            names = first_few(sorted(self.with_more_services), _MAX_NAMED)
            yield f"pairs are probed on only the first {_SERVICES_OF_A_TARGET} services of {names}"
        if self.distant_flows:
            flows = counted(self.distant_flows, "flow")
            yield f"the sample leaves out {flows} through routers that are far from the change"


class _FamilyChoice:
    def __init__(self, change: InventoryChange, family: int, found: _Found) -> None:
        self._change, self._family, self._found = change, family, found
        self._touched = {device.element for device in change.devices}
        self._random = random.Random(family)
        self._sides = Sides(change, family)
        self._after, self._example = self._sides.after, self._sides.example
        self._on_device: dict[Node | None, list[Endpoint]] = defaultdict(list)
        for endpoint in self._after.endpoints.devices.values():
            self._on_device[endpoint.node].append(endpoint)

    def choose(self, statements: Sequence[Statement]) -> None:
        examples = list(islice(self._changed(), MAX_CHANGED + 1))
        if len(examples) > MAX_CHANGED:
            self._found.gaps.append(f"the flows that change beyond the first {MAX_CHANGED}")
        for example in examples[:MAX_CHANGED]:
            self._add("changed", example)
        for statement in statements:
            self._add_statement(statement)
        self._aim_at_edits()
        for source, target in self._sample():
            for service in self._services(target):
                self._add_sampled(self._example(source, target, service))
        self._witness_each_device()

    def _add(self, why: Why, example: Example) -> None:
        self._found.add(why, example, self._sides)

    def _add_sampled(self, example: Example) -> None:
        found = self._found
        needed = found.routers & found.devices
        more = (found.routers & devices_of(example)) - needed
        if more and len(needed) + len(more) > ROUTERS_FOR_THE_SAMPLE:
            found.distant_flows += 1
        else:
            self._add("sampled", example)

    def _aim_at_edits(self) -> None:
        sides, found = self._sides, self._found
        on_head, on_base = Aiming(sides.after), Aiming(sides.before) if sides.before else None
        for device in self._change.devices:
            for edit in edits_of(device, self._family):
                if (
                    edit.device is device.element
                    and edit.discards
                    and on_head.is_about_nobody(edit)
                ):
                    found.idle.append(f"{edit.title} of {device.name}")
                    continue
                alike = found.edits[device.name, edit.field, edit.key]
                alike.append(edit)
                if any(map(found.uses, alike)):
                    continue
                if edit.device is device.element:
                    if aimed := on_head.at(edit):
                        self._add("aimed", sides.from_head(*aimed))
                elif on_base and (aimed := on_base.at(edit)):
                    self._add("aimed", sides.from_base(*aimed))

    def _witness_each_device(self) -> None:
        """A sample can miss a changed device, so such a one gets a ping: one that works, if any."""
        senders = [each for each in self._after.endpoints if each.kind != "outside"]
        vicinity = Vicinity(self._change.head, senders)
        for device in (each for each in self._change.devices if each.fields):
            near = vicinity.witnesses(device.element)
            if self._found.probed.isdisjoint(near):
                pairs = self._pairs(near, senders, _TRIES_FOR_A_DEVICE)
                pings = [self._example(*pair, ("icmp", None)) for pair in pairs]
                working = [each for each in pings if each.after and each.after.works]
                for ping in (working or pings)[:1]:
                    self._add("sampled", ping)
            if not self._found.probed.isdisjoint(near):
                self._found.witnessed.add(device.name)

    def _changed(self) -> Iterator[Example]:
        for change in self._sides.parts():
            blocks = list(islice(change.blocks(), PAIRS_OF_A_CAUSE + 1))
            self._found.wide_causes += len(blocks) > PAIRS_OF_A_CAUSE
            yield from map(example_of, blocks[:PAIRS_OF_A_CAUSE])

    def _add_statement(self, statement: Statement) -> None:
        said, broken = statement.assertion, 0
        sources, targets = self._holders(statement.sources), self._holders(statement.targets)
        named = {holder: end for end in statement.targets for holder in self._holders([end])}
        pairs = self._pairs(sources, targets, PAIRS_OF_AN_ASSERTION)
        self._found.stated.update([id(statement)] if pairs else ())
        for source, target in pairs:
            services = self._services(target)
            if said.protocol:
                offered = [each for each in services if each[0] == said.protocol and not said.port]
                services = offered or [(said.protocol, said.port or USUAL_PORTS.get(said.protocol))]
            address = _address_named(named[target], target)
            examples = [self._example(source, target, each, address) for each in services]
            broken += statement.forbids == any(each.after and each.after.works for each in examples)
            for example in examples:
                self._add("asserted", example)
        if len(sources) * len(targets) > len(pairs) == PAIRS_OF_AN_ASSERTION:
            self._found.notes.append(f"'{statement.title}' is probed for {len(pairs)} of its pairs")
        if broken:
            self._found.notes.append(
                f"the IPv{self._family} probes do not bear out '{statement.title}' for "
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

    def _services(self, target: Endpoint) -> list[Service]:
        is_device = target.node and target.kind != "subnet"
        declared = getattr(target.node.spec, "services", None) if target.node and is_device else ()
        offered = [(each.protocol, each.port) for each in declared or ()]
        if target.node and len(offered) > _SERVICES_OF_A_TARGET:
            self._found.with_more_services.add(target.node.name)
        return [("icmp", None), *offered[:_SERVICES_OF_A_TARGET]]


def _address_named(end: selection.Endpoint, holder: Endpoint) -> IPAddress | None:
    held = (address.ip for port, address in holder.holdings if port is end.port)
    return next((ip for ip in held if end.ip in (None, ip)), None)
