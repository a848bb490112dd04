"""The labproof command, and the wiring of services to their ports."""
