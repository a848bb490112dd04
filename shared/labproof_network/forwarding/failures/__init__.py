"""Who is cut off when one device, link or PDU fails. Start at `Network.failures`."""

from .analysis import FailureAnalysis, part_for
from .parts import PartIndex, common_cuts
from .routed_links import RoutedLinks
from .uplinks import UplinkGroup

__all__ = ["FailureAnalysis", "PartIndex", "RoutedLinks", "UplinkGroup", "common_cuts", "part_for"]
