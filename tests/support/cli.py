"""The command line, as a process of its own."""

import asyncio
import os
import subprocess
import sys

LABPROOF = (sys.executable, "-m", "labproof_cli")


def labproof(*args, cwd=None, env=None, input=None, timeout=150):
    return subprocess.run(
        [*LABPROOF, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )


async def labproof_async(*args, **options):
    return await asyncio.to_thread(labproof, *args, **options)
