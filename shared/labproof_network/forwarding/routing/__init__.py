"""The control plane: connected, static, OSPF and BGP routes. Start at `Network.routing`."""

from ..layer3 import RoutingInstance
from .bgp.neighbors import Session
from .changes import changed_destinations
from .control_plane import Routing
from .links import LinkState
from .prefixes import PrefixIndex, PrefixSet
from .process import Probe
from .tables import Origin, Route, Table, Via

__all__ = [
    "LinkState",
    "Origin",
    "PrefixIndex",
    "PrefixSet",
    "Probe",
    "Route",
    "Routing",
    "RoutingInstance",
    "Session",
    "Table",
    "Via",
    "changed_destinations",
]
