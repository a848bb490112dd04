"""Notes from wicked-brain on a step's tool. They are recorded, and change nothing."""

import os
import platform
from typing import Self

import orjson

from labproof.formats.actions import Action, Http, Poll, Shell
from labproof_executor import http

_SECONDS = 1.0
_MAX_CHARACTERS = 500


class Hints:
    def __init__(self, port: int | None) -> None:
        self._port = port
        self._known: dict[str, str] = {}

    @classmethod
    def from_environment(cls) -> Self:
        port = os.environ.get("WICKED_BRAIN_PORT", "").strip()
        return cls(int(port) if port.isascii() and port.isdigit() and len(port) < 6 else None)

    async def about(self, action: Action) -> str:
        if not self._port or not isinstance(action, Shell | Poll):
            return ""
        lines = (line.split() for line in action.command.splitlines())
        # A word with "=" sets a variable, whose value is nobody else's business.
        words = (word for line in lines if line and line[0][0] != "#" for word in line)
        tool = next((word for word in words if "=" not in word), "")
        if tool not in self._known:
            self._known[tool] = await self._look_up(tool)
        return self._known[tool]

    async def _look_up(self, tool: str) -> str:
        query = {"query": f"{tool} {platform.system().lower()}", "limit": 3}
        request = Http(
            method="POST",
            url=f"http://localhost:{self._port}/api",
            headers={"Content-Type": "application/json"},
            body=orjson.dumps({"action": "search", "params": query}).decode(),
        )
        seen = await http.send(request, _SECONDS)
        try:
            answer = orjson.loads(seen.output.data if seen.output else b"")
        except orjson.JSONDecodeError:
            answer = None
        if seen.status_code != 200 or answer is None:
            self._port = None  # One wait for an absent brain is enough.
            return ""
        found = answer.get("results", answer) if isinstance(answer, dict) else answer
        return f"hint for {tool}: {orjson.dumps(found).decode()[:_MAX_CHARACTERS]}" if found else ""
