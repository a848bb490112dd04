"""What the `events` commands do and print."""
