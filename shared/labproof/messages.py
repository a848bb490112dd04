"""The base of everything that is sent or stored, and the field types that they share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$")]


class Message(BaseModel):
    """Frozen, and blind to unknown fields so that a newer peer can add some. Bytes are base64."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64"
    )

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, by_alias=True)


class Nothing(Message):
    """The question or answer of a call that needs none."""


class TwinRef(Message):
    """A twin, and the landscape agent that has it."""

    name: Identifier
    agent: Identifier


class GateRef(Message):
    """A gate, and the kind of task that a run is in it."""

    gate_id: Identifier
    kind: Identifier
