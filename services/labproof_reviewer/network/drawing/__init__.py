"""A change as a graph, and the formats that it is drawn in."""
