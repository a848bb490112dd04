"""`labproof gate` and `labproof init`."""
