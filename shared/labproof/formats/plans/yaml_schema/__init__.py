"""The YAML plan as it is written. The published JSON Schema is generated from these models."""
