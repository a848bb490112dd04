"""The fields that devices and services have in common."""

from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _flag_or_value(value: Any) -> Any:
    """As text, `no` would be a flag that is set."""
    return _FLAGS.get(value.lower(), value) if isinstance(value, str) else value


Word = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=256)]
Words = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], BeforeValidator(_listed)]
TcpPort = Annotated[int, Field(ge=1, le=65535)]


class Declared(BaseModel):
    """Fields are spelled in camelCase. An empty one is absent, and unknown ones are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Addressed(Declared):
    host: Word = Field(validation_alias=AliasChoices("host", "ipaddr", "ip"))


class Authenticated(Declared):
    credentials: Words = Field(
        default_factory=list, validation_alias=AliasChoices("credentials", "credential")
    )


class DeviceFields(Authenticated):
    device_type: Word
    name: Word | None = None
    host: Word | None = Field(None, validation_alias=AliasChoices("host", "ipaddr"))
    role: Word | None = None
    group: Word | None = None
    platform: Word | None = None
    skip: bool = False
    features: dict[str, Annotated[Any, BeforeValidator(_flag_or_value)]] = Field(
        default_factory=dict
    )


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
