"""Compares the networks of two sides, for rules LP001 to LP011. Start at `assessment`."""
