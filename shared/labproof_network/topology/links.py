"""Whatever carries frames between two ports."""

from collections.abc import Iterator
from typing import NamedTuple

from labproof_network.inventory import Inventory, Port, Run, Tunnel


class DataLink(NamedTuple):
    """A run of cable, a veth pair, or (with `b` unset) one end of a tunnel."""

    a: Port
    b: Port | None
    run: Run | None = None
    tunnel: Tunnel | None = None


def data_links(inventory: Inventory) -> Iterator[DataLink]:
    """The cable runs and veth pairs. Which tunnels are up is for `forwarding` to say."""
    for run in inventory.runs:
        yield DataLink(run.a, run.b, run)
    for port in inventory.ports:
        peer = port.interface.peer
        if peer and port.name < peer and peer in port.owner.ports:
            yield DataLink(port, port.owner.ports[peer])
