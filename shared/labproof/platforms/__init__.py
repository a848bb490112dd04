"""What labproof knows of each operating system that a device's `platform` can name."""

from labproof.platforms.description import Platform, ShellName
from labproof.platforms.registry import LINUX, MACOS, PLATFORMS, WINDOWS, find_platform

__all__ = ["LINUX", "MACOS", "PLATFORMS", "WINDOWS", "Platform", "ShellName", "find_platform"]
