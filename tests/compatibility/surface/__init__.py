"""The public surface of whichever labproof is installed."""

from tests.compatibility.surface import commands, files, python, wire

PARTS = {
    "commands": commands.commands,
    "variables": commands.variables,
    "entry-points": commands.entry_points,
    "python": python.names,
    "events": wire.events,
    "calls": wire.calls,
    "routes": wire.routes,
    "metrics": wire.metrics,
    "files": files.files,
}
