"""The data plane: policy routing, filters and NAT, over sets of flows.

Start at `Network.dataplane(family)`. `difference` compares two of them.
"""

from .endpoints import Endpoint
from .headers import Packet
from .plane import DataPlane
from .steps import Arrival, Drop
from .tracing import Hop, Path, Trace

__all__ = ["Arrival", "DataPlane", "Drop", "Endpoint", "Hop", "Packet", "Path", "Trace"]
