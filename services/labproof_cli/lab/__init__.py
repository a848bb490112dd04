"""What the `lab` commands do and show."""
