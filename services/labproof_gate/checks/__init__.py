"""Generated checks: plans that compare a device with what the inventory says of it.

`interfaces` and `routing` say what must hold, as `expectations`. A platform's `Renderer` turns each
into a command and assertions.
"""

from labproof_gate.checks.generation import NoCheckError, check_of

__all__ = ["NoCheckError", "check_of"]
