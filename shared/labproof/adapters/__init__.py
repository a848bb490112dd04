"""The implementations of the Bus and Store ports."""
