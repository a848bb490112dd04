"""Three readers into one plan: YAML, the Markdown test plan and the Markdown scenario."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from labproof.errors import InputError, SourceError
from labproof.formats.limits import MAX_BLOB_BYTES, MAX_PLAN_BYTES
from labproof.formats.plan import Plan
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Draft
from labproof.formats.plans.yaml_plan import read_yaml_plans
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import decode, read_bytes
from labproof.ids import digest_of

__all__ = ["PlanFile", "parse_plan", "parse_plans", "read_plan", "read_variants"]


@dataclass(frozen=True)
class PlanFile:
    """A plan with the files that it puts, by digest."""

    source: str
    plan: Plan
    files: Mapping[str, bytes]
    tags: Sequence[str] = ()
    """They only select plans, so they are no part of the digest."""
    variant: str = ""
    """Its combination of the file's matrix, such as `[mtu=1500]`."""

    @property
    def digest(self) -> str:
        """Covers the steps, the assertions, the variables' values and the files' content."""
        return digest_of(self.plan.encode())


def read_plan(path: Path, variables: Mapping[str, str] | None = None) -> PlanFile:
    """Of a plan with a matrix, `variables` must choose one combination."""
    return only(read_variants(path, variables))


def read_variants(
    path: Path, variables: Mapping[str, str] | None = None, used: set[Path] | None = None
) -> list[PlanFile]:
    """A plan for each combination of the matrix. `used` gains the files it includes or puts."""

    def read_file(name: str) -> bytes:
        if _is_pipe(file := path.parent / name):
            raise SourceError(str(file), "is a named pipe, which may never end; give a file")
        data = read_bytes(file, MAX_BLOB_BYTES)
        if used is not None:
            used.add(file.resolve())
        return data

    return parse_plans(read_bytes(path, MAX_PLAN_BYTES), str(path), variables, read_file)


def _is_pipe(file: Path) -> bool:
    """If it cannot be told, reading the file says why."""
    with suppress(OSError):
        return file.is_fifo()
    return False


def check_declared(variables: Mapping[str, str], files: Sequence[PlanFile]) -> None:
    """Each of `variables` must be declared by one of the plans."""
    declared = {name for file in files for name in file.plan.variables}
    for name in variables.keys() - declared:
        hint = did_you_mean(name, declared) or "; declare it under vars"
        raise InputError(f"--var {name}: no plan has that variable{hint}")


def parse_plan(
    data: bytes,
    source: str,
    variables: Mapping[str, str] | None = None,
    read_file: Callable[[str], bytes] | None = None,
) -> PlanFile:
    """As `parse_plans`, where there must be just one."""
    return only(parse_plans(data, source, variables, read_file))


def parse_plans(
    data: bytes,
    source: str,
    variables: Mapping[str, str] | None = None,
    read_file: Callable[[str], bytes] | None = None,
) -> list[PlanFile]:
    """Read a plan from anywhere. `read_file` gives a file by its path from the plan's folder.

    Of `variables`, those that the plan declares replace its defaults, or narrow its matrix.
    """
    if len(data) > MAX_PLAN_BYTES:
        raise SourceError(source, f"a plan may have at most {MAX_PLAN_BYTES:,} bytes")
    text = decode(data, source)
    context = Context(source, variables or {}, read_file or _no_file)
    drafts: Iterable[Draft]
    if _is_markdown(text, source):
        from labproof.formats.plans.markdown import read_markdown_plan  # slow to import

        drafts = [read_markdown_plan(text, context)]
    else:
        drafts = read_yaml_plans(text, context)
    return [PlanFile(source, d.finish(), d.context.files, d.tags, d.variant) for d in drafts]


def only(variants: Sequence[PlanFile]) -> PlanFile:
    if len(variants) > 1:
        problem = f"its matrix makes {len(variants)} plans where one is needed; set its variables"
        raise SourceError(variants[0].source, problem)
    return variants[0]


def _is_markdown(text: str, source: str) -> bool:
    suffix = PurePath(source).suffix.lower()
    if suffix in (".yaml", ".yml", ".json"):
        return False
    return suffix in (".md", ".markdown") or bool(re.search(r"(?mi)^#{2,4} +step[- ]\d", text))


def _no_file(name: str) -> bytes:
    raise InputError(f"no file {name} came with the plan")
