"""Who is cut off when one device, link or PDU fails. Start at `Network.failures`."""

from .analysis import FailureAnalysis, part_for
from .graph import Cuts
from .routed_links import RoutedLinks
from .uplinks import UplinkGroup

__all__ = ["Cuts", "FailureAnalysis", "RoutedLinks", "UplinkGroup", "part_for"]
