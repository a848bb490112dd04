"""What NetBox has and the inventory does not."""

from collections import defaultdict

from ..drafts import Imported


class Omissions:
    def __init__(self) -> None:
        self._by_reason: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, what: str) -> None:
        self._by_reason[reason].append(what)

    def report(self, imported: Imported) -> None:
        """A count for each reason, and an entry for each record. The rare ones come first."""
        for _, reason, records in sorted((len(r), why, r) for why, r in self._by_reason.items()):
            imported.notes.append(f"{reason}: {len(records)}")
            imported.left_out += (f"{record}: {reason}" for record in records)
