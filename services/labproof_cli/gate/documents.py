"""The files that a gate's documents are written to."""

import os
from pathlib import Path
from typing import NamedTuple

import click

from labproof.errors import InputError
from labproof.gate_client import GateResult
from labproof_cli.comparison import write


class DocumentFiles(NamedTuple):
    comment: Path | None
    summary: Path | None
    junit: Path | None

    def prepare(self, evidence_dir: Path | None) -> None:
        """Make their folders. Better to fail now than after an hour on the lab."""
        folders = [path.parent for path in self if path]
        for folder in [*folders, evidence_dir] if evidence_dir else folders:
            nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                raise InputError(f"cannot write in {folder}: {nearest} is not a writable folder")
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, found: GateResult) -> None:
        documents = (found.comment.encode(), found.summary.encode(), found.junit)
        for path, document in zip(self, documents, strict=True):
            if path:
                write(document, path)


def warn(text: str) -> None:
    click.echo(f"warning: {text}", err=True)
