"""The command tables. Each module adds one subject's commands to the modes that take them."""

from ..grammar import GLOBAL
from . import access_lists, bgp, harmless, interfaces, ospf, route_maps, static, switching, system

__all__ = [
    "ROOT",
    "access_lists",
    "bgp",
    "harmless",
    "interfaces",
    "ospf",
    "route_maps",
    "static",
    "switching",
    "system",
]

ROOT = GLOBAL
