"""A demo lab of virtual devices, with real SSH, consoles and outlets on loopback.

A virtual device is a simulation: its shell runs no program and touches no file of this machine.
"""

from labproof_landscape.virtual.lab import DEMO_DEVICES, VirtualLab, virtual_lab
from labproof_landscape.virtual.machine import VirtualDevice
from labproof_landscape.virtual.network import Interface

__all__ = ["DEMO_DEVICES", "Interface", "VirtualDevice", "VirtualLab", "virtual_lab"]
