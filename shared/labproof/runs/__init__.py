"""Asking for runs of a plan, and reading what they left."""
