"""Verdicts from a plan and its sealed evidence, and from nothing else."""
