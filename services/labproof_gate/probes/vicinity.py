"""The endpoints whose flows can show what a change does to a device."""

from collections import defaultdict
from collections.abc import Iterable

from labproof_network.forwarding.dataplane import Endpoint
from labproof_network.inventory import Element, Inventory

_HOST_KINDS = ("computer", "server")


class Vicinity:
    def __init__(self, inventory: Inventory, senders: Iterable[Endpoint]) -> None:
        self._own: dict[Element | None, list[Endpoint]] = defaultdict(list)
        for endpoint in senders:
            self._own[endpoint.node].append(endpoint)
        self._cabled: dict[Element, list[Element]] = defaultdict(list)
        hosts = dict[Element, Element](inventory.hosts.items())
        for run in inventory.runs:
            a, b = (hosts.get(end.owner, end.owner) for end in (run.a, run.b))
            self._cabled[a].append(b)
            self._cabled[b].append(a)

    def witnesses(self, device: Element) -> list[Endpoint]:
        """Its own. A switch with no address has the nearest ones, and such a host has none."""
        seen, ring = {device}, [device]
        while ring:
            if found := [endpoint for each in ring for endpoint in self._own.get(each, ())]:
                return found
            carriers = (each for each in ring if each.kind not in _HOST_KINDS)
            beside = dict.fromkeys(other for each in carriers for other in self._cabled[each])
            ring = [each for each in beside if each not in seen]
            seen.update(ring)
        return []
