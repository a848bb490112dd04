"""What crosses labproof's services, and the Python client."""

__version__ = "0.1.0"
