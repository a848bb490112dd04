"""The actions and evidence that are written as a mapping of their own."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from labproof.formats.patterns import compile_pattern
from labproof.formats.plan import EvidenceId
from labproof.formats.plans.yaml_schema.values import (
    NUMBER_OR_TEXT,
    ONE_OR_MORE,
    Scalar,
    Spec,
    Text,
    shorthand,
)


def _console_pattern(pattern: str) -> None:
    try:
        compile_pattern(pattern)
        re.compile(pattern.encode())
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


def _http_url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url, re.IGNORECASE):
        raise ValueError(f"{url!r} must start with http:// or https://")
    return url


def _mode(value: object) -> int:
    if not re.fullmatch("0?[0-7]{3}", str(value)):
        raise ValueError(f"{value!r} is not a mode; write one such as 0644")
    return int(str(value), 8)


class SerialSpec(Spec):
    """Use the console: send a break or a line and wait for text, or run a command."""

    send_break: bool = Field(False, alias="break")
    send: str | None = None
    expect: Annotated[list[Text], Field(min_length=1), ONE_OR_MORE] | None = Field(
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


class RebootSpec(Spec):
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


class PutSpec(Spec):
    """Write a file: one beside the plan, or the text given here."""

    choices = ("source", "content")

    source: Text | None = Field(None, alias="from")
    content: str | None = None
    to: Text
    mode: Annotated[int, BeforeValidator(_mode), NUMBER_OR_TEXT] | None = None


class HttpSpec(Spec):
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


Reboot = Annotated[
    RebootSpec, BeforeValidator(_reboot, json_schema_input_type=Literal[True] | str | RebootSpec)
]
Request = Annotated[HttpSpec, shorthand("url", HttpSpec)]


class EvidenceSpec(Spec):
    """More evidence, captured after the step's action and in the same place."""

    choices = ("file", "exists", "snapshot", "http")

    id: EvidenceId
    file: Text | None = Field(None, description="A file's content.")
    exists: Text | None = Field(None, description="Whether a path exists.")
    snapshot: Text | None = Field(None, description="A command that prints some state.")
    http: Request | None = None
