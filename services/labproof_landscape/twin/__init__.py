"""The twin: a real network, built from an inventory in a sandbox.

`design` turns an inventory into a `Blueprint`, with no I/O. The `supervisor` is a process that
builds one and probes it. `Twin` starts a supervisor and talks to it, `devices` offers a twin as a
Landscape, and `hosting` offers twins on the bus.
"""
