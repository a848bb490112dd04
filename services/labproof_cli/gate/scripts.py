"""The files of the checkout that a plan's local commands name, such as the script that it runs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from labproof.errors import InputError
from labproof.formats.actions import Poll, Shell
from labproof.formats.plan import Plan
from labproof.formats.text import read_bytes
from labproof.gate_config import Project
from labproof_cli.revision import Revision

_WORD = re.compile(r"""[^\s'"`;|&<>()=]+""")


def edited_scripts(base: Project, revision: Revision) -> Iterator[str]:
    """A sentence for each. The inventory and what `apply` names are the change itself."""
    root, config = revision.repository.root, base.config
    if root is None:
        return
    inventory = base.inventory.resolve()
    for plan in dict.fromkeys(filter(None, [*(e.path for e in config.plans), config.restore])):
        for word in dict.fromkeys(_local_words(base.plans[plan].plan)):
            file = Path(os.path.normpath(Path.cwd() / word))
            is_kept = file.is_relative_to(root) and not file.is_relative_to(inventory)
            if is_kept and _is_edited(file, root, revision):
                yield f"{word}, which {plan} uses, is edited, which no policy undoes"


def _local_words(plan: Plan) -> Iterator[str]:
    for step in (step for step in plan.steps if not step.device):
        for action in step.actions:
            if isinstance(action, Shell | Poll):
                yield from _WORD.findall(action.command)


def _is_edited(file: Path, root: Path, revision: Revision) -> bool:
    was = now = None
    with suppress(InputError):
        if (was := revision.read(file.relative_to(root).as_posix())) is not None:
            now = read_bytes(file)
    # A checkout may have other line endings than its commit.
    return was is not None and (now is None or now.splitlines() != was.splitlines())
