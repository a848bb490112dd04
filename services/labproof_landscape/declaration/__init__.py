"""The Landscape and credentials files, read with the line of every value."""
