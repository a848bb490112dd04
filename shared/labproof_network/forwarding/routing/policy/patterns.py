"""The regular expressions of AS path and community lists, which can backtrack without end."""

from collections import defaultdict
from math import prod
from time import process_time

_SECONDS_EACH = 1.0
# Compiling writes counted repeats out, and has no time limit.
_MAX_REPEATS = 10_000


class Patterns:
    """Each has a budget of CPU time. One that spends it is `abandoned`, and matches nothing."""

    def __init__(self) -> None:
        self.abandoned: set[str] = set()
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._found: dict[tuple[str, str], bool] = {}

    def search(self, pattern: str, text: str) -> bool:
        if (pattern, text) not in self._found and pattern not in self.abandoned:
            self._found[pattern, text] = self._search(pattern, text)
        return self._found.get((pattern, text), False)

    def _search(self, pattern: str, text: str) -> bool:
        import regex  # Slow to import, and most inventories have no pattern.

        if prod(int(n) or 1 for n in regex.findall(r"\{(\d+)", pattern)) > _MAX_REPEATS:
            self.abandoned.add(pattern)
            return False
        started, left = process_time(), max(_SECONDS_EACH - self._spent[pattern], 0.001)
        try:
            return bool(regex.search(pattern.replace("_", "(?:^|[ ,{}()]|$)"), text, timeout=left))
        except (TimeoutError, regex.error):
            self.abandoned.add(pattern)
            return False
        finally:
            self._spent[pattern] += process_time() - started
            if self._spent[pattern] > _SECONDS_EACH:
                self.abandoned.add(pattern)
