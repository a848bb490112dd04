"""The reader of YAML plans, which puts the steps of included files in their places."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from labproof.errors import InputError
from labproof.formats import actions
from labproof.formats.actions import Action, device_access
from labproof.formats.limits import MAX_INCLUDE_DEPTH
from labproof.formats.plan import DEFAULT_TIMEOUT, Selector
from labproof.formats.plans import matrix
from labproof.formats.plans.context import Context
from labproof.formats.plans.draft import Draft, Line
from labproof.formats.plans.yaml_actions import action_of, evidence_of
from labproof.formats.plans.yaml_schema.plan import DeviceSpec, PlanSpec, StepSpec
from labproof.formats.plans.yaml_source import (
    Source,
    declared_variables,
    load_plan_document,
    read_source,
    refuse_builtin,
)
from labproof.formats.suggest import did_you_mean
from labproof.formats.text import decode
from labproof.formats.variables import VARIABLE, names_in
from labproof.formats.yaml import Document, KeyPath

MAX_ATTEMPTS = 10_000
_ALSO_ON_HOST = (actions.Shell, actions.Poll, actions.PutFile, actions.GetFile)


def read_yaml_plans(text: str, context: Context) -> Iterator[Draft]:
    """One draft for each combination of the matrix."""
    document = load_plan_document(text, context.source)
    declared = declared_variables(document, context.variables, "--var {}=VALUE")
    for combination in matrix.combinations(document, context.variables):
        source = read_source(document, declared | combination, context)
        spec = source.spec
        draft = Draft(replace(context, files={}), spec.name, spec.description, source.variables)
        draft.tags, draft.variant = spec.tags, matrix.label(combination)
        _Reader(draft).read(source)
        yield draft


@dataclass(frozen=True)
class _Place:
    """A file's steps, and what they inherit from that file and from those that include it."""

    source: Source
    route: tuple[str, ...] = ()
    """The includes that lead here, as paths from the plan's folder."""
    line: int | None = None
    """Of the first of those, in the plan's own file."""
    device: DeviceSpec | None = None
    timeout: float = DEFAULT_TIMEOUT
    required: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.route[-1]) if self.route else ""

    def under(self, spec: PlanSpec | StepSpec) -> "_Place":
        return replace(
            self,
            device=spec.device if "device" in spec.model_fields_set else self.device,
            timeout=spec.timeout or self.timeout,
            required=self.required if spec.required is None else spec.required,
        )

    def text_at(self, text: str, path: KeyPath) -> Line:
        document = self.source.document
        return Line(text, document.locate(path).line, document.source if self.route else None)


@dataclass
class _Reader:
    draft: Draft
    _counts: Counter[str] = field(default_factory=Counter)
    _places: list[_Place] = field(default_factory=list)
    _renumbered: set[str] = field(default_factory=set)
    _contents: list[tuple[Document, KeyPath, str]] = field(default_factory=list)
    """The inline texts to put."""

    def read(self, source: Source) -> None:
        place = self._enter(_Place(source))
        self._add_section(place, "prerequisites", "PRE")
        self._add_section(place, "steps", "STEP")
        # What was set up last is cleaned up first, and the plan's own cleanup may need it all.
        for each in [place, *reversed(self._places[1:])]:
            self._add_section(each, "cleanup", "CLEANUP")
        self._check_names()

    def _enter(self, place: _Place) -> _Place:
        source = place.source
        _refuse_blank_device(source.document, [], source.spec)
        for name in source.spec.secrets:
            self._refuse_taken_name(place, ["secrets", name])
        place = replace(place.under(source.spec), secrets={**place.secrets, **source.spec.secrets})
        self._places.append(place)
        if any(VARIABLE.search(pattern) for pattern in source.spec.fail_on):
            raise source.document.error(["fail_on"], "fail_on can read only vars and the matrix")
        self.draft.fail_on += source.spec.fail_on
        return place

    def _add_section(self, place: _Place, section: str, prefix: str) -> None:
        for index, step in enumerate(getattr(place.source.spec, section)):
            _refuse_blank_device(place.source.document, [section, index], step)
            if place.route:
                self._renumbered.add(prefix)
            if step.include:
                self._include(place, step, [section, index], prefix)
            else:
                self._add_step(place, step, [section, index], prefix)

    def _include(self, place: _Place, step: StepSpec, at: KeyPath, prefix: str) -> None:
        outer, context = place.source.document, self.draft.context
        name = posixpath.normpath(posixpath.join(place.folder, str(step.include)))
        route = (*place.route, name)
        if name in place.route or name == PurePath(context.source).name:
            raise outer.error(at, f"the includes go in a circle: {' -> '.join(route)}")
        if len(route) > MAX_INCLUDE_DEPTH:
            raise outer.error(at, f"includes may be nested at most {MAX_INCLUDE_DEPTH} deep")
        try:
            data = context.read_included(name)
        except (InputError, ValueError) as error:
            raise outer.error(at, str(error)) from None
        path = str(PurePath(context.source).parent / name)
        document = load_plan_document(decode(data, path), path)
        if "matrix" in document.data:
            raise outer.error(at, f"{name} has a matrix, so it cannot be included")
        given = place.source.variables | _arguments(step, outer, at, document)
        variables = given | declared_variables(document, given, "with: {{{}: VALUE}}")
        source = read_source(document, variables, context)
        if prefix == "CLEANUP" and (source.spec.prerequisites or source.spec.cleanup):
            raise outer.error(at, f"{name} has prerequisites or a cleanup; include it in steps")
        line = place.line or outer.locate(at).line
        inner = self._enter(replace(place.under(step), source=source, route=route, line=line))
        # What the include itself says wins over the defaults of the file that it names.
        inner = self._places[-1] = inner.under(step)
        self._add_section(inner, "prerequisites", "PRE")
        self._add_section(inner, "steps", prefix)

    def _add_step(self, place: _Place, step: StepSpec, at: KeyPath, prefix: str) -> None:
        document, place = place.source.document, place.under(step)
        try:
            action = action_of(step, self.draft.context, place.folder)
        except (InputError, ValueError) as error:
            raise document.error(at, str(error)) from None
        if problem := _problem(step, action, place, prefix):
            raise document.error(at, problem)
        for name in step.capture:
            self._refuse_taken_name(place, [*at, "capture", name])
        if step.put and step.put.content:
            self._contents.append((document, at, step.put.content))
        self._counts[prefix] += 1
        id = f"{prefix}-{self._counts[prefix]}"
        if prefix in self._renumbered:
            self.draft.moved.add(id)
        evidence = [evidence_of(item) for item in step.evidence]
        read = names_in([vars(action), *(vars(item.action) for item in evidence)])
        inherits = place.device and "device" not in step.model_fields_set
        self.draft.add(
            id,
            place.line or document.locate(["device"] if inherits else [*at, "device"]).line,
            action,
            description=step.description,
            device=Selector(**place.device.model_dump()) if place.device else None,
            timeout=place.timeout,
            credential=step.credential,
            secrets={name: place.secrets[name] for name in read if name in place.secrets},
            required=prefix != "CLEANUP" and (place.required or bool(step.stop_on)),
            stop_on=step.stop_on,
            evidence=evidence,
            captures={k: place.text_at(v, [*at, "capture", k]) for k, v in step.capture.items()},
            assertions=[
                place.text_at(text, [*at, "assert", index])
                for index, text in enumerate(step.assertions)
            ],
        )

    def _refuse_taken_name(self, place: _Place, path: KeyPath) -> None:
        document, name = place.source.document, path[-1]
        refuse_builtin(document, path)
        if name in place.source.variables:
            raise document.error(path, f"{name} is already a variable; choose another name")

    def _check_names(self) -> None:
        captured = self.draft.captured
        for place in self._places:
            place.source.check_names({*captured, *place.secrets})
            for name in sorted(captured & place.secrets.keys()):
                problem = f"{name} is both a secret and a captured value; rename one"
                raise place.source.document.error(["secrets"], problem)
        late = captured.union(*(place.secrets for place in self._places))
        for document, at, content in self._contents:
            for name in sorted(late.intersection(VARIABLE.findall(content))):
                problem = f"a file to put cannot hold {name}; use run: cat > FILE, with stdin"
                raise document.error(at, problem)


def _arguments(step: StepSpec, outer: Document, at: KeyPath, included: Document) -> dict[str, str]:
    declared, values = included.data.get("vars"), {}
    declared = declared if isinstance(declared, dict) else {}
    for name, value in (step.arguments or {}).items():
        path = [*at, "with", name]
        if name not in declared:
            hint = did_you_mean(name, declared) or "; declare it there under vars"
            raise outer.error(path, f"{step.include} has no variable {name!r}{hint}")
        if isinstance(value, dict | list | None):
            raise outer.error(path, f"the variable {name} must be text or a number")
        values[name] = value if isinstance(value, str) else outer.spelling(path) or ""
    return values


def _problem(step: StepSpec, action: Action, place: _Place, prefix: str) -> str | None:
    if isinstance(action, actions.Poll) and place.timeout / action.every > MAX_ATTEMPTS:
        return f"that is over {MAX_ATTEMPTS:,} attempts; make every longer"
    if prefix == "CLEANUP" and (step.required or step.stop_on):
        return "all of the cleanup always runs, so it takes neither required nor stop_on"
    if any(VARIABLE.search(pattern) for pattern in step.stop_on):
        return "a stop pattern takes only the variables under vars"
    if place.device:
        return None
    if device_access(action) and not isinstance(action, _ALSO_ON_HOST):
        return f"{action} needs a device; add device: NAME"
    if step.parse:
        return "parse needs a switch or router; add device: NAME"
    if step.sudo or step.credential:
        return "sudo and credential need a device; add device: NAME"
    if "device" in VARIABLE.findall(repr(step)):
        return "${{ device }} has no value in a step with no device"
    return None


def _refuse_blank_device(document: Document, at: KeyPath, spec: PlanSpec | StepSpec) -> None:
    """A forgotten name must not send a device's commands to the executor's own shell."""
    path = [*at, "device"]
    if "device" in spec.model_fields_set and document.spelling(path) == "":
        raise document.error(path, "device is blank; name one, or write null for this host")
