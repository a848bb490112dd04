"""The labels by which an import marks what it could not read from any file."""

INFERRED = "labproof/inferred"
"""On a cable or a switch that no file states."""
UNSUPPORTED = "labproof/unsupported"
"""On a device whose configuration cannot be read. Its value is the platform."""
UNKNOWN_PLATFORM = "unknown"
CHANGED = " (changed)"
"""After a line that was not understood, if only its hidden words differ from the base's."""
