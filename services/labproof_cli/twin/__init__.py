"""The work of `labproof twin`, and of `--twin`."""
