"""The gate: one change in, one verdict out."""
