"""Puts what was imported into a tree, in the place of the files that it came from."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from labproof_network.inventory import FileTree, blob_id
from labproof_network.inventory.imported import ImportedDocument, ImportedFile
from labproof_network.inventory.trees import IMPORTED_SUFFIX

from .drafts import Draft, Imported, Text

_Secrets = dict[tuple[str, str], list[str]]


def packed(kept: FileTree, imported: Imported, base: Imported | None = None) -> FileTree:
    files: defaultdict[str, ImportedFile] = defaultdict(lambda: ImportedFile(1, [], []))
    if base:
        _withdraw_new_assumptions(imported, base)
    was, now = _secrets(base) if base else {}, _secrets(imported)
    changed = {key for key, secrets in now.items() if was.get(key, secrets) != secrets}
    for draft in imported.drafts:
        document = draft.document()
        for index, entry in enumerate(draft.not_understood):
            if (draft.name, entry) in changed:
                document["spec"]["configuration"]["not_understood"][index] += " (changed)"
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


def _secrets(imported: Imported) -> _Secrets:
    """Even a hash of a password helps to guess it, so the two sides are compared here instead."""
    secrets: _Secrets = {}
    for draft in imported.drafts:
        for entry in _with_secrets(draft):
            secrets.setdefault((draft.name, entry), []).append(entry.secret)
    return secrets


def _with_secrets(draft: Draft) -> list[Text]:
    return [entry for entry in draft.not_understood if isinstance(entry, Text) and entry.secret]
