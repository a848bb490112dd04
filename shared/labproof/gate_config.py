"""Reads labproof.yaml, and the plans that it names."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StringConstraints

from labproof.errors import InputError
from labproof.events.fuzz import CHECKOUT_MARK, MAX_KNOWN
from labproof.events.gate import DEFAULT_TIMEOUT, MAX_ENTRIES, ChosenCampaign, Label
from labproof.findings import KnownEntry
from labproof.formats.models import parse_model
from labproof.formats.plans import PlanFile, check_declared, only, parse_plans, read_variants
from labproof.formats.plans.draft import parse_seconds
from labproof.formats.text import decode, read_text
from labproof.formats.yaml import Document, KeyPath, load_document
from labproof.ids import digest_of

DEFAULT_LANDSCAPE = "landscape.yaml"
_VERSION = 1
_MAX_NAME = 256


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


def _pattern(value: object) -> object:
    """A label may also be written as a plan writes it: {role: core}."""
    match list(value.items()) if isinstance(value, dict) else None:
        case None:
            return value
        case [(key, str(glob))]:
            return f"{key}={glob}"
        case _:
            raise ValueError("write each label on its own as KEY=GLOB, such as role=core")


def _entry(key: str) -> BeforeValidator:
    """Let a lone name stand for the mapping with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


_Path = Annotated[Label, StringConstraints(pattern=r"^[^\x00]*$")]
_Patterns = Annotated[
    list[Annotated[Label, BeforeValidator(_pattern)]],
    Field(max_length=1000),
    BeforeValidator(_listed),
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class PlanEntry(_Strict):
    path: _Path
    when: _Patterns | None = None
    lab: Literal["twin", "landscape"] | None = None
    """Left out, it is the twin if there is one. A `Project`'s entries all have it."""


class FuzzEntry(ChosenCampaign):
    model_config = ConfigDict(extra="forbid")

    seconds: Annotated[float, BeforeValidator(parse_seconds)] | None = None
    when: _Patterns | None = None  # type: ignore[assignment]
    known: tuple[KnownEntry, ...] = Field((), max_length=MAX_KNOWN)
    source: _Path | None = None

    def campaign(self) -> ChosenCampaign:
        """A request holds no path. It gives a checkout a name that only an embedded fuzzer has."""
        mark = f"{CHECKOUT_MARK}{digest_of(self.source.encode())[:6]}" if self.source else ""
        settings = self.model_dump(exclude={"source"})
        return ChosenCampaign(**settings | {"target": self.target + mark})


class Config(_Strict):
    version: Literal[1] = 1
    title: Annotated[str, StringConstraints(min_length=1, max_length=100)] | None = None
    inventory: _Path
    landscape: _Path | None = None
    credentials: _Path | None = None
    twin: StrictBool = False
    apply: _Path | None = None
    restore: _Path | None = None
    plans: Annotated[
        list[Annotated[PlanEntry, _entry("path")]],
        Field(max_length=MAX_ENTRIES),
        BeforeValidator(_listed),
    ] = []
    untested: _Patterns = []
    fuzz: Annotated[
        list[Annotated[FuzzEntry, _entry("target")]],
        Field(max_length=MAX_ENTRIES),
        BeforeValidator(_listed),
    ] = []
    timeout: Annotated[float, BeforeValidator(parse_seconds)] = DEFAULT_TIMEOUT


@dataclass(frozen=True)
class Project:
    """A labproof.yaml whose files all exist. Its paths are relative to its own folder."""

    folder: Path
    config: Config
    document: Document
    plans: Mapping[str, PlanFile]
    """By their paths as labproof.yaml has them, each followed by its place in a matrix."""

    @property
    def inventory(self) -> Path:
        return self.folder / self.config.inventory

    @property
    def landscape(self) -> Path | None:
        path = self.folder / (self.config.landscape or DEFAULT_LANDSCAPE)
        return path if self.config.landscape or path.exists() else None

    @property
    def credentials(self) -> Path | None:
        return self.folder / self.config.credentials if self.config.credentials else None


def read_project(path: Path, variables: Mapping[str, str]) -> Project:
    if not os.access(path, os.F_OK):
        raise InputError(f"there is no {path}; write one with `labproof init`, or give --config")
    project = _parse(read_text(path), str(path), path.parent)
    config, document = project.config, project.document
    named = list(_plan_paths(config))
    for where, name in [(["inventory"], config.inventory), *named]:
        if not os.access(path.parent / name, os.F_OK):
            raise document.error(where, f"{path.parent / name} does not exist")
    project = _with_plans(project, lambda file: read_variants(file, variables))
    check_declared(variables, list(project.plans.values()))
    return project


def read_stored_project(
    path: Path, variables: Mapping[str, str], read: Callable[[Path], bytes]
) -> Project:
    """A project whose files are not on disk, such as a commit's. `read` gives each by its path."""
    project = _parse(decode(read(path), str(path)), str(path), path.parent)

    def plans(file: Path) -> list[PlanFile]:
        return parse_plans(read(file), str(file), variables, lambda name: read(file.parent / name))

    return _with_plans(project, plans)


def _with_plans(project: Project, read: Callable[[Path], Sequence[PlanFile]]) -> Project:
    """An entry whose plan has a matrix becomes one entry for each combination."""
    config = project.config
    names = dict.fromkeys(name for _, name in _plan_paths(config))
    variants = {name: read(project.folder / name) for name in names}
    plans = {name: only(variants[name]) for name in (config.apply, config.restore) if name}
    entries: list[PlanEntry] = []
    for index, entry in enumerate(config.plans):
        for file in variants[entry.path]:
            name = f"{entry.path} {file.variant}" if file.variant else entry.path
            if len(entries) == MAX_ENTRIES or len(name) > _MAX_NAME:
                problem = f"a gate takes {MAX_ENTRIES} plans, named in {_MAX_NAME} characters"
                raise project.document.error(["plans", index], f"{problem}; shrink the matrix")
            plans[name] = file
            entries.append(entry.model_copy(update={"path": name}))
    return replace(project, config=config.model_copy(update={"plans": entries}), plans=plans)


def _parse(text: str, source: str, folder: Path) -> Project:
    document = load_document(text, source)
    _check_outline(document)
    config = parse_model(Config, document)
    for key in ("plans", "fuzz"):
        for index, entry in enumerate(getattr(config, key)):
            if entry.when == []:
                problem = "when is empty, so this would never run; leave it out to run it always"
                raise document.error([key, index, "when"], problem)
    for index, plan in enumerate(config.plans):
        if plan.lab == "twin" and not config.twin:
            raise document.error(["plans", index, "lab"], "this needs `twin: true`")
        plan.lab = plan.lab or ("twin" if config.twin else "landscape")
    return Project(folder, config, document, {})


def _check_outline(document: Document) -> None:
    if not isinstance(document.data, dict):
        raise document.error((), "this must be a mapping, with at least `inventory: FOLDER`")
    version = document.data.get("version")
    if isinstance(version, int) and version > _VERSION:
        raise document.error(["version"], f"version {version} needs a newer labproof")


def _plan_paths(config: Config) -> Iterator[tuple[KeyPath, str]]:
    for key, name in (("apply", config.apply), ("restore", config.restore)):
        if name:
            yield [key], name
    for index, entry in enumerate(config.plans):
        yield ["plans", index, "path"], entry.path
