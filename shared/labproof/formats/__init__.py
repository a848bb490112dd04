"""The files that people write and that services exchange."""
