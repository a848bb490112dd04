"""The JSON Schema and the field reference, both made from the records that the loader reads."""
