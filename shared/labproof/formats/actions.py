"""What a step can do. Each action happens on a device or, with none, on the executor's host."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue, SerializerFunctionWrapHandler, model_serializer

from labproof.messages import Digest, Message

MAX_SECONDS = 24 * 3600

Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
EvidenceType = Literal[
    "command_output", "file_content", "file_exists", "state_snapshot", "api_response"
]


class _Action(Message):
    """`str(action)` is what the evidence and a dry run say that it does."""

    kind: str

    evidence_type: ClassVar[EvidenceType] = "command_output"
    capability: ClassVar[Literal["commands", "files", "power"] | None] = None
    """A device that has this can take the action, even without `access`."""

    access: ClassVar[str | None] = None
    """The built-in extension through which it reaches its step's device, if any."""

    text_fields: ClassVar[tuple[str, ...]] = ()
    """Fields that nothing interprets, so that a captured value is pasted into them as it is."""

    shell_fields: ClassVar[tuple[str, ...]] = ()
    """Fields that a shell reads. Any field of neither kind takes only a plain word."""

    @model_serializer(mode="wrap")
    def _always_name_the_kind(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"kind": self.kind, **dump(self)}


class Shell(_Action):
    kind: Literal["shell"] = "shell"
    command: str
    exports: bool = Field(False, description="What it exports reaches later local steps.")
    stdin: str | None = None
    sudo: bool = False
    parse: bool = Field(False, description="Also record a switch's output as JSON.")

    access = "ssh"
    capability = "commands"
    text_fields = ("stdin",)
    shell_fields = ("command",)

    def __str__(self) -> str:
        return f"as root: {self.command}" if self.sudo else self.command


class Poll(_Action):
    kind: Literal["poll"] = "poll"
    command: str
    every: Seconds
    stdin: str | None = None
    sudo: bool = False

    access = "ssh"
    capability = "commands"
    text_fields = ("stdin",)
    shell_fields = ("command",)

    @property
    def attempt(self) -> Shell:
        return Shell(command=self.command, stdin=self.stdin, sudo=self.sudo)

    def __str__(self) -> str:
        return f"every {self.every:g}s until it exits 0: {self.attempt}"


class Configure(_Action):
    """Lines for a switch's configuration mode. Its output is the difference that they made."""

    kind: Literal["configure"] = "configure"
    lines: str

    access = "cli"

    def __str__(self) -> str:
        return f"configure: {self.lines.strip()}"


class Sleep(_Action):
    kind: Literal["sleep"] = "sleep"
    seconds: Seconds

    def __str__(self) -> str:
        return f"wait {self.seconds:g}s"


class WaitForSsh(_Action):
    kind: Literal["wait-for-ssh"] = "wait-for-ssh"

    access = "ssh"

    def __str__(self) -> str:
        return "wait for ssh"


class Power(_Action):
    kind: Literal["power"] = "power"
    switch: Literal["on", "off", "cycle", "status"]

    access = "power"
    capability = "power"

    def __str__(self) -> str:
        return f"power {self.switch}"


class Serial(_Action):
    kind: Literal["serial"] = "serial"
    send: str | None = None
    expect: str | None = None
    expect_any: list[str] = Field(default_factory=list, description="Wait for one of these texts.")
    expect_regex: str | None = None
    send_break: bool = Field(False, description="Before anything is sent.")

    access = "serial"
    text_fields = ("expect", "expect_any")

    @property
    def expects(self) -> bool:
        return bool(self.expect or self.expect_any or self.expect_regex)

    def __str__(self) -> str:
        parts = {
            "send": self.send,
            "expect": self.expect,
            "expect any of": self.expect_any or None,
            "expect a match for": self.expect_regex,
        }
        said = (f"{key} {value!r}" for key, value in parts.items() if value is not None)
        return "serial " + ", ".join(["break", *said] if self.send_break else said)


class SerialShell(_Action):
    kind: Literal["serial-shell"] = "serial-shell"
    command: str

    access = "serial"
    shell_fields = ("command",)

    def __str__(self) -> str:
        return f"serial run: {self.command}"


class UBootShell(_Action):
    kind: Literal["uboot"] = "uboot"
    command: str

    access = "serial"

    def __str__(self) -> str:
        return f"U-Boot: {self.command}"


class Reboot(_Action):
    kind: Literal["reboot"] = "reboot"
    command: str | None = Field(None, description="Without one, the outlet is cycled.")
    shell: Literal["posix", "uboot"] = "posix"
    until: Literal["ssh", "console", "uboot"] | None = None

    access = "ssh"

    def __str__(self) -> str:
        how = "a power cycle" if self.command is None else repr(self.command)
        return f"reboot by {how}" + (f", until {self.until}" if self.until else "")


class PutFile(_Action):
    kind: Literal["put"] = "put"
    source: str
    sha256: Digest
    path: str
    mode: int | None = Field(None, ge=0, le=0o7777)

    access = "ssh"
    capability = "files"
    text_fields = ("source", "path")

    def __str__(self) -> str:
        return f"put {self.source} at {self.path}"


class GetFile(_Action):
    kind: Literal["get"] = "get"
    path: str

    access = "ssh"
    capability = "files"
    evidence_type = "file_content"
    text_fields = ("path",)

    def __str__(self) -> str:
        return f"get {self.path}"


class FindFile(_Action):
    kind: Literal["find"] = "find"
    path: str

    access = "ssh"
    capability = "commands"
    evidence_type = "file_exists"
    text_fields = ("path",)

    def __str__(self) -> str:
        return f"look for {self.path}"


class Invoke(_Action):
    """An action that one of the device's extensions defines."""

    kind: Literal["invoke"] = "invoke"
    extension: str
    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)

    text_fields = ("arguments",)

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"invoke {self.extension}.{self.name}({arguments})"


class Http(_Action):
    """Always sent from the executor's host."""

    kind: Literal["http"] = "http"
    url: str
    method: str = "GET"
    headers: dict[str, str] = Field(default_factory=dict)
    body: str | None = None
    verify: bool = True

    evidence_type = "api_response"
    text_fields = ("headers", "body")

    @property
    def sends_json(self) -> bool:
        return any(k.lower() == "content-type" and "json" in v for k, v in self.headers.items())

    def __str__(self) -> str:
        return f"{self.method} {self.url}"


class Prose(_Action):
    """Words meant for a person. They are recorded, and nothing is done."""

    kind: Literal["prose"] = "prose"
    text: str
    reason: str

    def __str__(self) -> str:
        return self.text


Action = Annotated[
    Shell
    | Poll
    | Configure
    | Sleep
    | WaitForSsh
    | Power
    | Serial
    | SerialShell
    | UBootShell
    | Reboot
    | PutFile
    | GetFile
    | FindFile
    | Invoke
    | Http
    | Prose,
    Field(discriminator="kind"),
]


def device_access(action: Action) -> str | None:
    """The extension through which the action reaches its step's device, if it does."""
    return action.extension if isinstance(action, Invoke) else action.access
