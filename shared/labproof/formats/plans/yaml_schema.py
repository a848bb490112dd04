"""The YAML plan as it is written. The published JSON Schema is generated from these models."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from labproof.formats.patterns import compile_pattern
from labproof.formats.plan import EvidenceId
from labproof.formats.plans.draft import parse_seconds
from labproof.formats.variables import NAME


def _shorthand(key: str, model: type[BaseModel]) -> BeforeValidator:
    """Let a lone value stand for the mapping with that one key."""

    def expand(value: object) -> object:
        return value if isinstance(value, dict) else {key: _scalar_text(value)}

    return BeforeValidator(expand, json_schema_input_type=str | model)


def _scalar_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _console_pattern(pattern: str) -> None:
    try:
        re.compile(_pattern(pattern).encode())
    except re.error as error:
        raise ValueError(f"{pattern!r} cannot be matched on a console: {error}") from None


def _reboot(value: object) -> object:
    """`true`, `power` or a command stands for the mapping that says so."""
    if isinstance(value, dict):
        return value
    word = str(value).lower()
    if word in ("false", "no", "off"):
        raise ValueError("give true, power, a command or a mapping; or leave the step out")
    if word in ("true", "yes", "on"):
        return {}
    return {"power": True} if word == "power" else {"run": value}


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"{name!r} is not a name; use letters, digits and _, as in db_password")
    return name


def _named_after_themselves(value: object) -> object:
    return value if isinstance(value, dict) else {str(name): name for name in _listed(value)}


def _assertions(value: object) -> object:
    entries = _listed(value)
    if any(isinstance(entry, dict) for entry in entries):
        raise ValueError("an assertion is one line of text; put one that has ': ' in single quotes")
    return entries


def _wait(value: object) -> object:
    try:
        return value if value == "ssh" else parse_seconds(value)
    except ValueError:
        raise ValueError(f"{value!r} is neither ssh nor a duration such as 5s") from None


def _http_url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        raise ValueError(f"{url!r} must start with http:// or https://")
    return url


def _action_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,256}\.\w{1,256}", name):
        raise ValueError(f"{name!r} is not EXTENSION.ACTION; write one such as cooling.set_speed")
    return name


def _mode(value: object) -> int:
    if not re.fullmatch("0?[0-7]{3}", str(value)):
        raise ValueError(f"{value!r} is not a mode; write one such as 0644")
    return int(str(value), 8)


_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})
Duration = Annotated[float, BeforeValidator(parse_seconds), _NUMBER_OR_TEXT]
Text = Annotated[str, StringConstraints(min_length=1)]
Scalar = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
Name = Annotated[str, AfterValidator(_name)]
_ONE_OR_MORE = BeforeValidator(_listed, json_schema_input_type=str | list[str])
Patterns = Annotated[list[Annotated[Text, AfterValidator(_pattern)]], _ONE_OR_MORE]


def _publish_choices(schema: dict[str, Any], model: Any) -> None:
    if model.choices:
        keys = (model.model_fields[name].alias or name for name in model.choices)
        schema["oneOf"] = [{"required": [key]} for key in keys]


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, json_schema_extra=_publish_choices)

    choices: ClassVar[tuple[str, ...]] = ()
    """Keys of which exactly one must be given."""

    @model_validator(mode="after")
    def _makes_one_choice(self) -> Self:
        keys = {name: type(self).model_fields[name].alias or name for name in self.choices}
        chosen = [key for name, key in keys.items() if getattr(self, name) is not None]
        if self.choices and not chosen:
            raise ValueError(f"give one of {', '.join(keys.values())}")
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} cannot go together; give each its own entry")
        return self


class DeviceSpec(_Spec):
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


class SerialSpec(_Spec):
    """Use the console: send a break or a line and wait for text, or run a command."""

    send_break: bool = Field(False, alias="break")
    send: str | None = None
    expect: Annotated[list[Text], Field(min_length=1), _ONE_OR_MORE] | None = Field(
        None, description="A text, or several of which any will do."
    )
    regex: bool = Field(False, description="expect is one regular expression.")
    run: Text | None = None
    shell: Literal["posix", "uboot"] = Field("posix", description="What reads run.")

    @model_validator(mode="after")
    def _is_one_use(self) -> Self:
        if (self.run is None) == (self.send is None and not (self.expect or self.send_break)):
            raise ValueError("give send, expect or both, or else run; a break goes before send")
        if self.shell != "posix" and not self.run:
            raise ValueError("shell goes only with run")
        if self.regex:
            if len(self.expect or ()) != 1:
                raise ValueError("regex needs one expect; join several patterns with |")
            _console_pattern("".join(self.expect or ()))
        return self


class RebootSpec(_Spec):
    """Reboot the device, and see it go down and come back."""

    run: Text | None = Field(None, description="The command, if not reboot, or U-Boot's reset.")
    shell: Literal["posix", "uboot"] = Field("posix", description="What reads the command.")
    power: bool = Field(False, description="Cycle the outlet instead.")
    until: Literal["ssh", "console", "uboot"] | None = Field(
        None, description="What must answer again: SSH if the device has it, else the console."
    )

    @model_validator(mode="after")
    def _has_one_means(self) -> Self:
        if self.power and (self.run or self.shell != "posix"):
            raise ValueError("power takes no run or shell; give a command or power, not both")
        return self


class PutSpec(_Spec):
    """Write a file: one beside the plan, or the text given here."""

    choices = ("source", "content")

    source: Text | None = Field(None, alias="from")
    content: str | None = None
    to: Text
    mode: Annotated[int, BeforeValidator(_mode), _NUMBER_OR_TEXT] | None = None


class HttpSpec(_Spec):
    """A request from the executor's host. Redirects are not followed."""

    url: Annotated[str, AfterValidator(_http_url)]
    method: str = Field("GET", pattern="^[A-Za-z]+$")
    headers: dict[str, Scalar] = Field(default_factory=dict)
    body: str | None = None
    json_body: JsonValue = Field(None, alias="json")
    verify: bool = Field(True, description="Check the server's certificate.")

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.body is not None and self.json_body is not None:
            raise ValueError("give body or json, not both")
        return self


Device = Annotated[DeviceSpec, _shorthand("name", DeviceSpec)]
Reboot = Annotated[
    RebootSpec, BeforeValidator(_reboot, json_schema_input_type=Literal[True] | str | RebootSpec)
]
Request = Annotated[HttpSpec, _shorthand("url", HttpSpec)]


class EvidenceSpec(_Spec):
    """More evidence, captured after the step's action and in the same place."""

    choices = ("file", "exists", "snapshot", "http")

    id: EvidenceId
    file: Text | None = Field(None, description="A file's content.")
    exists: Text | None = Field(None, description="Whether a path exists.")
    snapshot: Text | None = Field(None, description="A command that prints some state.")
    http: Request | None = None


_OF_AN_INCLUDE = {"include", "arguments", "device", "timeout", "required", "description"}


class StepSpec(_Spec):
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
    wait: Annotated[Literal["ssh"] | float, BeforeValidator(_wait), _NUMBER_OR_TEXT] | None = None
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


class PlanSpec(_Spec):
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
    tags: Annotated[list[Text], _ONE_OR_MORE] = Field(default_factory=list)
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
