"""A plan and its steps."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    model_validator,
)

from labproof.formats.plans.draft import parse_seconds
from labproof.formats.plans.yaml_schema.actions import (
    EvidenceSpec,
    PutSpec,
    Reboot,
    Request,
    SerialSpec,
)
from labproof.formats.plans.yaml_schema.values import (
    NUMBER_OR_TEXT,
    ONE_OR_MORE,
    Duration,
    Name,
    Patterns,
    Scalar,
    Spec,
    Text,
    listed,
    shorthand,
)


def _named_after_themselves(value: object) -> object:
    return value if isinstance(value, dict) else {str(name): name for name in listed(value)}


def _assertions(value: object) -> object:
    entries = listed(value)
    if any(isinstance(entry, dict) for entry in entries):
        raise ValueError("an assertion is one line of text; put one that has ': ' in single quotes")
    return entries


def _wait(value: object) -> object:
    try:
        return value if value == "ssh" else parse_seconds(value)
    except ValueError:
        raise ValueError(f"{value!r} is neither ssh nor a duration such as 5s") from None


def _action_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,256}\.\w{1,256}", name):
        raise ValueError(f"{name!r} is not EXTENSION.ACTION; write one such as cooling.set_speed")
    return name


class DeviceSpec(Spec):
    """One device by its name, or every device that has these properties."""

    name: Text | None = None
    role: Text | None = None
    group: Text | None = None
    platform: Text | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if bool(self.name) == bool(self.role or self.group or self.platform):
            raise ValueError("give a device's name, or else a role, group or platform")
        return self


Device = Annotated[DeviceSpec, shorthand("name", DeviceSpec)]
_OF_AN_INCLUDE = {"include", "arguments", "device", "timeout", "required", "description"}


class StepSpec(Spec):
    """One action, its evidence, and what must be true of that."""

    choices = (
        "run",
        "until",
        "wait",
        "power",
        "reboot",
        "serial",
        "put",
        "get",
        "http",
        "invoke",
        "config",
        "include",
    )

    description: str = ""
    device: Device | None = Field(None, description="null is the executor's own host.")
    run: Annotated[Scalar, StringConstraints(min_length=1)] | None = None
    until: Text | None = Field(None, description="A command to repeat until it exits 0.")
    every: Duration | None = Field(None, description="The pause between tries of until.")
    wait: Annotated[Literal["ssh"] | float, BeforeValidator(_wait), NUMBER_OR_TEXT] | None = None
    power: Literal["on", "off", "cycle", "status"] | None = None
    reboot: Reboot | None = None
    serial: SerialSpec | None = None
    put: PutSpec | None = None
    get: Text | None = Field(None, description="The path of a file to keep as evidence.")
    http: Request | None = None
    invoke: Annotated[str, AfterValidator(_action_name)] | None = Field(
        None, description="An action of one of the device's extensions, as EXTENSION.ACTION."
    )
    arguments: dict[str, JsonValue] | None = Field(
        None, alias="with", description="For invoke, or the variables of include."
    )
    config: Text | Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="Lines for a switch's configuration mode."
    )
    parse: bool = Field(False, description="Also record the output of run as JSON, in parsed.")
    include: Text | None = Field(None, description="A YAML file whose steps stand here.")
    stdin: Scalar | None = Field(None, description="The input of run or until.")
    sudo: bool = Field(False, description="Run it as root, with the credential's password.")
    credential: Text | None = Field(None, description="One of the device's, if not the first.")
    capture: dict[Name, Text] = Field(
        default_factory=dict, description="Values for later steps: SUBJECT [PATH] [MATCHES REGEX]."
    )
    required: bool | None = Field(None, description="If the action fails, skip to the cleanup.")
    stop_on: Patterns = Field(default_factory=list, description="Output that makes it fail.")
    timeout: Duration | None = None
    evidence: list[EvidenceSpec] = Field(default_factory=list)
    assertions: Annotated[
        list[str], BeforeValidator(_assertions, json_schema_input_type=str | list[str])
    ] = Field(default_factory=list, alias="assert")

    @model_validator(mode="after")
    def _has_no_stray_setting(self) -> Self:
        if self.every and not self.until:
            raise ValueError("every goes only with until")
        if self.arguments is not None and not (self.invoke or self.include):
            raise ValueError("with goes only with invoke or include")
        if (self.stdin is not None or self.sudo) and not (self.run or self.until):
            raise ValueError("stdin and sudo go only with run or until")
        if self.parse and not self.run:
            raise ValueError("parse goes only with run")
        if self.stop_on and self.required is False:
            raise ValueError("a step with stop_on is required; leave out required: false")
        if self.include and self.model_fields_set - _OF_AN_INCLUDE:
            raise ValueError("include takes only with, device, timeout, required and description")
        return self


Steps = Annotated[list[StepSpec], BeforeValidator(lambda value: [] if value is None else value)]


class PlanSpec(Spec):
    """An acceptance plan for labproof."""

    model_config = ConfigDict(title="labproof plan")

    version: Literal[1] = 1
    name: str = ""
    description: str = ""
    vars: dict[str, Scalar | None] = Field(
        default_factory=dict, description="Defaults for ${{ name }}; null makes --var required."
    )
    matrix: dict[str, list[Scalar]] = Field(
        default_factory=dict, description="The plan runs once for each combination of values."
    )
    secrets: Annotated[
        dict[Name, Text],
        BeforeValidator(
            _named_after_themselves, json_schema_input_type=str | list[str] | dict[str, str]
        ),
    ] = Field(default_factory=dict, description="Names for the passwords of credentials.")
    tags: Annotated[list[Text], ONE_OR_MORE] = Field(default_factory=list)
    required: bool | None = Field(None, description="For the steps that do not say.")
    device: Device | None = Field(None, description="For the steps that name none.")
    timeout: Duration | None = Field(None, description="For the steps that give none.")
    fail_on: Patterns = Field(default_factory=list, description="What no console may print.")
    prerequisites: Steps = Field(default_factory=list)
    steps: list[StepSpec] = Field(min_length=1)
    cleanup: Steps = Field(default_factory=list)


def json_schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | PlanSpec.model_json_schema()
