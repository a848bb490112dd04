"""How large a twin may be, and how long it may take. docs/twin.md lists the same figures."""

MAX_ROUTERS = 150
MAX_STACKS = 1500
MAX_WIRES = 6000
MAX_BRIDGE_PORTS = 1000
LIFETIME_SECONDS = 4 * 3600
BUILD_SECONDS = 300
CONVERGENCE_SECONDS = 120
MAX_PROCESSES = 8192
COMMAND_CPU_SECONDS = 600
COMMAND_DATA_BYTES = 1024**3
FOLDER_BYTES = 64 * 1024 * 1024

WHOLE_ROUTERS = 60
WHOLE_DEVICES = 100
"""A network of up to this many routers and devices is built whole, whatever the focus."""
