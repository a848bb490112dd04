"""The processes of a twin, as the machine sees them."""

import os
from contextlib import suppress
from pathlib import Path


def descendants(pid=None):
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid or os.getpid()}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found
