"""The reader of YAML plans."""

import json
from collections.abc import Mapping
from typing import Any

from labproof.formats import actions
from labproof.formats.actions import Action, device_access
from labproof.formats.assertions import RUN_VARIABLES
from labproof.formats.models import parse_model
from labproof.formats.plan import (
    DEFAULT_TIMEOUT,
    VARIABLE,
    Capture,
    Selector,
    fill_in,
)
from labproof.formats.plans.draft import Context, Draft, Line
from labproof.formats.plans.yaml_schema import (
    EvidenceSpec,
    HttpSpec,
    PlanSpec,
    PutSpec,
    StepSpec,
)
from labproof.formats.suggest import did_you_mean
from labproof.formats.yaml import Document, KeyPath, load_document
from labproof.ids import digest_of

MAX_ATTEMPTS = 10_000
_SECTIONS = {"prerequisites": "PRE", "steps": "STEP", "cleanup": "CLEANUP"}
_ALSO_ON_HOST = (actions.Shell, actions.Poll, actions.PutFile, actions.GetFile)


def read_yaml_plan(text: str, context: Context) -> Draft:
    document = load_document(text, context.source)
    _check_outline(document)
    variables = _variables(document, context.variables)
    for key in document.data.keys() - {"vars"}:
        document.data[key] = _filled(document.data[key], [key], document, variables)
    spec = parse_model(PlanSpec, document)
    _refuse_blank_device(document, [], spec)
    draft = Draft(context, spec.name, spec.description, variables)
    for section, prefix in _SECTIONS.items():
        for index, step in enumerate(getattr(spec, section)):
            _add_step(draft, f"{prefix}-{index + 1}", step, spec, document, [section, index])
    return draft


def _check_outline(document: Document) -> None:
    if not isinstance(document.data, dict):
        raise document.error((), "a plan is a mapping with a name and a list of steps")
    version = document.data.get("version", 1)
    if isinstance(version, int) and version > 1:
        raise document.error(["version"], f"version {version} plans need a newer labproof")


def _variables(document: Document, given: Mapping[str, str]) -> dict[str, str]:
    declared = document.data.get("vars", {})
    if not isinstance(declared, dict):
        raise document.error(["vars"], "vars is a mapping of names to their default values")
    values = {}
    for name, default in declared.items():
        path = ["vars", name]
        if name in RUN_VARIABLES:
            raise document.error(path, f"labproof sets {name} itself; choose another name")
        if isinstance(default, dict | list):
            raise document.error(path, f"the variable {name} must be text or a number")
        if default is None and name not in given:
            raise document.error(path, f"{name} has no default; give --var {name}=VALUE")
        values[name] = given.get(name, document.spelling(path) or "")
    return values


def _filled(value: Any, path: KeyPath, document: Document, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {k: _filled(v, [*path, k], document, variables) for k, v in value.items()}
    if isinstance(value, list):
        return [_filled(v, [*path, at], document, variables) for at, v in enumerate(value)]
    if not isinstance(value, str):
        return value
    for name in VARIABLE.findall(value):
        if name not in variables and name not in RUN_VARIABLES:
            hint = did_you_mean(name, [*variables, *RUN_VARIABLES]) or "; declare it under vars"
            raise document.error(path, f"unknown variable {name!r}{hint}")
    return fill_in(value, variables)


def _add_step(
    draft: Draft, id: str, step: StepSpec, plan: PlanSpec, document: Document, at: KeyPath
) -> None:
    inherits = "device" not in step.model_fields_set
    device = plan.device if inherits else step.device
    line = document.locate(["device"] if inherits and device else [*at, "device"]).line
    _refuse_blank_device(document, at, step)
    action = _action(step, draft.context, document.locate(at).line)
    timeout = step.timeout or plan.timeout or DEFAULT_TIMEOUT
    if not device and device_access(action) and not isinstance(action, _ALSO_ON_HOST):
        raise document.error(at, f"{action} needs a device; add device: NAME")
    if not device and "device" in VARIABLE.findall(repr(step)):
        raise document.error(at, "${{ device }} has no value in a step with no device")
    if isinstance(action, actions.Poll) and timeout / action.every > MAX_ATTEMPTS:
        raise document.error(at, f"that is over {MAX_ATTEMPTS:,} attempts; make every longer")
    draft.add(
        id,
        line,
        action,
        description=step.description,
        device=Selector(**device.model_dump()) if device else None,
        timeout=timeout,
        evidence=[_capture(item) for item in step.evidence],
        assertions=[
            Line(text, document.locate([*at, "assert", index]).line)
            for index, text in enumerate(step.assertions)
        ],
    )


def _refuse_blank_device(document: Document, at: KeyPath, spec: PlanSpec | StepSpec) -> None:
    """A forgotten name must not send a device's commands to the executor's own shell."""
    path = [*at, "device"]
    if "device" in spec.model_fields_set and document.spelling(path) == "":
        raise document.error(path, "device is blank; name one, or write null for this host")


def _action(step: StepSpec, context: Context, line: int) -> Action:
    if step.run:
        return actions.Shell(command=step.run)
    if step.until:
        return actions.Poll(command=step.until, every=step.every or 1)
    if step.wait:
        return actions.WaitForSsh() if step.wait == "ssh" else actions.Sleep(seconds=step.wait)
    if step.power:
        return actions.Power(switch=step.power)
    if step.serial and step.serial.run:
        return actions.SerialShell(command=step.serial.run)
    if step.serial:
        return actions.Serial(send=step.serial.send, expect=step.serial.expect)
    if step.invoke:
        extension, _, name = step.invoke.rpartition(".")
        return actions.Invoke(extension=extension, name=name, arguments=step.arguments or {})
    if step.put:
        return _put(step.put, context, line)
    return _http(step.http) if step.http else actions.GetFile(path=str(step.get))


def _put(put: PutSpec, context: Context, line: int) -> actions.PutFile:
    if put.source:
        digest = context.attach(put.source, line)
    else:
        data = str(put.content).encode()
        context.files[digest := digest_of(data)] = data
    return actions.PutFile(source=put.source or "text", sha256=digest, path=put.to, mode=put.mode)


def _http(request: HttpSpec) -> actions.Http:
    headers, body = request.headers, request.body
    if request.json_body is not None:
        body = json.dumps(request.json_body)
        if "content-type" not in map(str.lower, headers):
            headers = {"Content-Type": "application/json", **headers}
    method = request.method.upper()
    return actions.Http(
        url=request.url, method=method, headers=headers, body=body, verify=request.verify
    )


def _capture(item: EvidenceSpec) -> Capture:
    if item.snapshot:
        return Capture(
            id=item.id, type="state_snapshot", action=actions.Shell(command=item.snapshot)
        )
    action: Action
    if item.http:
        action = _http(item.http)
    elif item.file:
        action = actions.GetFile(path=item.file)
    else:
        action = actions.FindFile(path=str(item.exists))
    return Capture(id=item.id, type=action.evidence_type, action=action)
