"""The regular expressions of AS path and community lists, which can backtrack without end."""

from collections import defaultdict
from time import process_time

_SECONDS_EACH = 1.0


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

        started, left = process_time(), max(_SECONDS_EACH - self._spent[pattern], 0.001)
        try:
            return bool(regex.search(pattern.replace("_", "(?:^|[ ,{}()]|$)"), text, timeout=left))
        except (TimeoutError, MemoryError, regex.error):
            self.abandoned.add(pattern)
            return False
        finally:
            self._spent[pattern] += process_time() - started
            if self._spent[pattern] > _SECONDS_EACH:
                self.abandoned.add(pattern)
