"""What is connected to what: links, broadcast domains and subnets. Start at `Topology.of`."""

from .model import Holding, Subnet, Topology

__all__ = ["Holding", "Subnet", "Topology"]
