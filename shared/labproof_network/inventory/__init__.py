"""An inventory: a tree of YAML files in netviz's or labproof's format, read into typed elements."""

from .cache import ParseCache
from .collector import collector_paused
from .elements import (
    Adapter,
    Area,
    Cable,
    Device,
    Element,
    End,
    Group,
    Layout,
    Link,
    Node,
    Note,
    PatchPanel,
    Pdu,
    Port,
    Run,
    Suite,
    Tunnel,
    User,
)
from .errors import LoadError
from .loader import load
from .model import Inventory
from .places import Place
from .schema.addresses import Address, Prefix
from .schema.interfaces import Interface, VlanConfig
from .schema.scalars import VlanSet
from .trees import MAX_FILE_BYTES, FileTree, blob_id, folder_tree, is_relevant, memory_tree

__all__ = [
    "MAX_FILE_BYTES",
    "Adapter",
    "Address",
    "Area",
    "Cable",
    "Device",
    "Element",
    "End",
    "FileTree",
    "Group",
    "Interface",
    "Inventory",
    "Layout",
    "Link",
    "LoadError",
    "Node",
    "Note",
    "ParseCache",
    "PatchPanel",
    "Pdu",
    "Place",
    "Port",
    "Prefix",
    "Run",
    "Suite",
    "Tunnel",
    "User",
    "VlanConfig",
    "VlanSet",
    "blob_id",
    "collector_paused",
    "folder_tree",
    "is_relevant",
    "load",
    "memory_tree",
]
