"""What the `run`, `judge` and `runs` commands share."""
