"""Compares the networks of two sides, for rules LP001 to LP006. Start at `assessment`."""
