"""Puts what was imported into a tree, in the place of the files that it came from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from labproof_network.inventory import FileTree, blob_id
from labproof_network.inventory.imported import ImportedDocument, ImportedFile
from labproof_network.inventory.trees import IMPORTED_SUFFIX

from .drafts import Draft, Imported, Text
from .labels import CHANGED


def packed(kept: FileTree, imported: Imported, base: Imported | None = None) -> FileTree:
    files: defaultdict[str, ImportedFile] = defaultdict(lambda: ImportedFile(1, [], []))
    if base:
        _withdraw_new_assumptions(imported, base)
    earlier = {draft.name: [draft] for draft in base.drafts} if base else {}
    # A device that is new by its name may be any of those that are gone.
    gone = [earlier[name][0] for name in sorted(earlier.keys() - {d.name for d in imported.drafts})]
    for draft in imported.drafts:
        document = draft.document()
        for index in _changed_unseen(draft, earlier.get(draft.name, gone)):
            document["spec"]["configuration"]["not_understood"][index] += CHANGED
        files[draft.file].documents.append(ImportedDocument(document, [*draft.lines().items()]))
    for problem in imported.problems:
        files[problem.source].problems.append((problem.line, problem.problem))
    contents = {path + IMPORTED_SUFFIX: msgspec.json.encode(file) for path, file in files.items()}

    def read(paths: Sequence[str]) -> list[bytes]:
        others = iter([*kept.read([path for path in paths if path not in contents])])
        return [contents[path] if path in contents else next(others) for path in paths]

    ids = {**kept.ids, **{path: blob_id(data) for path, data in contents.items()}}
    return kept._replace(ids=ids, read=read)


def _withdraw_new_assumptions(head: Imported, base: Imported) -> None:
    for state in head.assumptions.keys() - base.assumptions.keys():
        holders, key = head.assumptions.pop(state)
        for holder in holders:
            del holder[key]


def _changed_unseen(draft: Draft, earlier: Sequence[Draft]) -> Iterator[int]:
    """The listed lines that read as before, and differ in what was cut out of them.

    Even a hash of a password helps to guess it, so the two sides are compared here instead.
    """
    now = _secrets(draft)
    befores = [_secrets(each) for each in earlier] if now else []
    for entry, secrets in now.items():
        alike = [list(before[entry].values()) for before in befores if entry in before]
        if not alike or list(secrets.values()) in alike:
            continue
        left, new = Counter(alike[0]), []
        for index, secret in secrets.items():
            left[secret] -= 1
            if left[secret] < 0:
                new.append(index)
        # With none that is new, some are gone or have moved. The first of those stands for all.
        pairs = zip(secrets.items(), alike[0], strict=False)
        yield from new or [next((n for (n, ours), was in pairs if ours != was), max(secrets))]


def _secrets(draft: Draft) -> dict[str, dict[int, str]]:
    """By what is shown of a line, and then by its place in the list."""
    secrets: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for index, entry in enumerate(draft.not_understood):
        if isinstance(entry, Text) and entry.secret:
            secrets[entry][index] = entry.secret
    return secrets
