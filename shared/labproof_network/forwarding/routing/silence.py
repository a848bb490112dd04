"""The devices whose routing the inventory leaves unsaid."""

from labproof_network.inventory import Device, Node, Port
from labproof_network.inventory.schema.addresses import IPAddress
from labproof_network.topology import Topology

from ..next_hops import learns_routes
from .static import routes_of
from .undeclared import UndeclaredAddresses, ip_config


class Silence:
    """A device is silent if it runs no protocol and has no route through another declared device.

    Taking a device's last route away does not make it silent: the base is asked too.
    """

    def __init__(
        self, topology: Topology, undeclared: UndeclaredAddresses, base: "Silence | None"
    ) -> None:
        self._topology = topology
        self._undeclared = undeclared
        self._base = base
        self._known: dict[tuple[Node, int], bool] = {}

    def is_silent(self, host: Node, family: int) -> bool:
        if (host, family) not in self._known:
            self._known[host, family] = not self._says(host, family) and self._was(host, family)
        return self._known[host, family]

    def _was(self, host: Node, family: int) -> bool:
        if self._base is None:
            return True
        old = self._base._topology.inventory.elements.get(host.name)
        return not isinstance(old, Device) or self._base.is_silent(old, family)

    def _says(self, host: Node, family: int) -> bool:
        if learns_routes(host):
            return True
        ports = host.ports.values()
        for port in ports:
            config = ip_config(port, family)
            if config and config.gateway and self._is_declared(port, config.gateway):
                return True
        for route in routes_of(host):
            if route.prefix.version != family or route.blackhole:
                continue
            via = route.via
            if via is None:
                if route.prefix.length:
                    return True
            elif any(self._is_declared(p, via) for p in ports if route.dev in (None, p.name)):
                return True
        return False

    def _is_declared(self, port: Port, ip: IPAddress) -> bool:
        is_held = ip in self._topology.holdings or ip in self._topology.virtual_holdings
        return is_held or self._undeclared.kind(port, ip) == "virtual"
