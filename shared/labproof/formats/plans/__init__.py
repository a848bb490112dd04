"""Three readers into one plan: YAML, the Markdown test plan and the Markdown scenario."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from labproof.errors import InputError, SourceError
from labproof.formats.plan import Plan
from labproof.formats.plans.draft import Context
from labproof.formats.plans.yaml_plan import read_yaml_plan
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import decode, read_bytes
from labproof.ids import digest_of

__all__ = ["PlanFile", "parse_plan", "read_plan", "read_plans"]

MAX_PLAN_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class PlanFile:
    """A plan with the files that it puts, by digest."""

    source: str
    plan: Plan
    files: Mapping[str, bytes]

    @property
    def digest(self) -> str:
        """Covers the steps, the assertions, the variables' values and the files' content."""
        return digest_of(self.plan.encode())


def read_plan(path: Path, variables: Mapping[str, str] | None = None) -> PlanFile:
    return parse_plan(
        read_bytes(path), str(path), variables, lambda name: read_bytes(path.parent / name)
    )


def read_plans(paths: Sequence[Path], variables: Mapping[str, str]) -> list[PlanFile]:
    """Each of `variables` must be declared by one of the plans."""
    files = [read_plan(path, variables) for path in paths]
    declared = {name for file in files for name in file.plan.variables}
    for name in variables.keys() - declared:
        hint = did_you_mean(name, declared) or "; declare it under vars"
        raise InputError(f"--var {name}: no plan has that variable{hint}")
    return files


def parse_plan(
    data: bytes,
    source: str,
    variables: Mapping[str, str] | None = None,
    read_file: Callable[[str], bytes] | None = None,
) -> PlanFile:
    """Read a plan from anywhere. `read_file` gives a file by the name that the plan has for it.

    Of `variables`, those that the plan declares replace its defaults.
    """
    if len(data) > MAX_PLAN_BYTES:
        raise SourceError(source, f"a plan may have at most {MAX_PLAN_BYTES:,} bytes")
    text = decode(data, source)
    context = Context(source, variables or {}, read_file or _no_file)
    if _is_markdown(text, source):
        from labproof.formats.plans.markdown import read_markdown_plan  # slow to import

        draft = read_markdown_plan(text, context)
    else:
        draft = read_yaml_plan(text, context)
    return PlanFile(source, draft.finish(), context.files)


def _is_markdown(text: str, source: str) -> bool:
    suffix = PurePath(source).suffix.lower()
    if suffix in (".yaml", ".yml", ".json"):
        return False
    return suffix in (".md", ".markdown") or bool(re.search(r"(?mi)^#{2,4} +step[- ]\d", text))


def _no_file(name: str) -> bytes:
    raise InputError(f"no file {name} came with the plan")
