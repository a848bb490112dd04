"""The landscape agent: a Landscape's devices behind leases that all agents share."""
