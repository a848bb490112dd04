"""The landscape agent: owns the lab's devices."""
