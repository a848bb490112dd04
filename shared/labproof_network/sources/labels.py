"""The labels by which an import marks what it could not read from any file."""

INFERRED = "labproof/inferred"
"""On a cable or a switch that no file states."""
UNSUPPORTED = "labproof/unsupported"
"""On a device whose configuration cannot be read. Its value is the platform."""
UNKNOWN_PLATFORM = "unknown"
