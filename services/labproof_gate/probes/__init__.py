"""The flows that a gate sends through its twins: which, how, and what the answers mean."""
