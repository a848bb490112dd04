"""What the holder of a lease can do to a device, and what comes of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from labproof.lab.models import Label, PowerState
from labproof.messages import Digest, Message
from labproof.ports import MAX_BLOB_BYTES, Blobs

DEFAULT_OUTPUT_LIMIT = 8 * 1024 * 1024
INLINE_BYTES = 256 * 1024

Status = Literal["done", "timeout", "cancelled", "failed", "interrupted"]
_Limit = Annotated[int, Field(ge=0, le=MAX_BLOB_BYTES)]


class Content(Message):
    """Bytes: in the message when they are few, else in a blob."""

    data: bytes = b""
    digest: Digest | None = None
    dropped: int = Field(0, description="How many more bytes there were, past the limit.")
    incomplete: bool = Field(False, description="An unknown amount of the stream was not seen.")
    masked: bool = Field(False, description="It has asterisks in place of a secret.")

    @classmethod
    async def of(cls, data: bytes, blobs: Blobs, dropped: int = 0) -> Self:
        if len(data) <= INLINE_BYTES:
            return cls(data=data, dropped=dropped)
        return cls(digest=(await blobs.put_blobs([data]))[0], dropped=dropped)

    async def read(self, blobs: Blobs) -> bytes:
        return (await blobs.get_blobs([self.digest]))[0] if self.digest else self.data

    @property
    def truncated(self) -> bool:
        return self.dropped > 0 or self.incomplete


class _Action(Message):
    timeout: float = Field(60, gt=0, le=7 * 86400, description="Seconds, connecting included.")
    credential: str | None = Field(None, description="One of the device's, if not the first.")
    secrets: dict[Label, Label] = Field(
        default_factory=dict, description="Each ${{ key }} is the password of that credential."
    )


class Run(_Action):
    """A command; on the console only if the device has no other way. A list is quoted for you."""

    kind: Literal["run"] = "run"
    command: str | list[str]
    stdin: Content | None = None
    sudo: bool = Field(False, description="As root, with the credential's password.")
    limit: _Limit = Field(DEFAULT_OUTPUT_LIMIT, description="Bytes kept of each stream.")


class PutFile(_Action):
    kind: Literal["put"] = "put"
    path: str
    content: Content
    mode: int | None = Field(None, ge=0, le=0o7777)


class GetFile(_Action):
    """The file's bytes are the outcome's `stdout`."""

    kind: Literal["get"] = "get"
    path: str
    limit: _Limit = MAX_BLOB_BYTES


class Serial(_Action):
    """On the console, in this order: log in, send, expect, run. `stdout` is what was seen.

    `expect` reads on from `send`; without one, from the last match or power-on of this lease.
    """

    kind: Literal["serial"] = "serial"
    login: bool = False
    send: str | None = Field(None, description="Sent as it is; add the line ending yourself.")
    expect: str | None = None
    regex: bool = Field(False, description="`expect` is a regular expression, not plain text.")
    run: str | None = Field(None, description="Logs in if need be, and gives an exit code.")

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.login or self.send or self.expect or self.run):
            raise ValueError("give at least one of login, send, expect and run")
        return self


class Power(_Action):
    kind: Literal["power"] = "power"
    operation: Literal["on", "off", "cycle", "status"]


class Wait(_Action):
    """Until the device takes an SSH login, or until it no longer does."""

    kind: Literal["wait"] = "wait"
    until: Literal["ssh", "down"] = "ssh"


class Reboot(_Action):
    """Order a reboot, and see the device go down and come back. `stdout` says what was seen."""

    kind: Literal["reboot"] = "reboot"
    command: str | None = Field("reboot", description="Without one, the outlet is cycled.")
    shell: Literal["posix", "uboot"] = "posix"
    until: Literal["ssh", "console", "uboot"] | None = Field(
        None, description="What must answer again: SSH if the device has it, else the console."
    )


class Invoke(_Action):
    """An action that one of the device's extensions defines. `stdout` is its value, as JSON.

    One that returns a command's result gives that output and exit code instead.
    """

    kind: Literal["invoke"] = "invoke"
    extension: Label
    name: Label
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    positional: list[JsonValue] = Field(default_factory=list, description="Arguments by position.")


Action = Annotated[
    Run | PutFile | GetFile | Serial | Power | Wait | Reboot | Invoke, Field(discriminator="kind")
]


class Outcome(Message):
    """How an action ended, with whatever output it gave until then.

    - `done`: it ran to its end, whatever the exit code. A command that is `done` has one.
    - `timeout`, `cancelled`: it was stopped. `error` says if a command may have survived.
    - `failed`: it could not be carried out.
    - `interrupted`: it began, but the link or the agent went away, so its effect is not known.
    """

    status: Status = "done"
    error: str | None = Field(None, description="Why, for every status but `done`.")
    exit_code: int | None = Field(None, description="128 + N after signal N.")
    stdout: Content = Content()
    stderr: Content = Content()
    left_open: bool = Field(False, description="A job in the background may have printed more.")
    from_console: bool = Field(False, description="The two streams were one, split by a guess.")
    power: PowerState | None = None
    missing: bool = Field(False, description="A get failed because there is no such file.")
    seconds: float = 0
