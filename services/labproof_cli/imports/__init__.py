"""Reaches what `import` and `drift` read over a network: NetBox, and the lab's devices."""
