"""The kinds of value that a plan has, and the base of its mappings."""

import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    WithJsonSchema,
    model_validator,
)

from labproof.formats.patterns import compile_pattern
from labproof.formats.plans.draft import parse_seconds
from labproof.formats.variables import NAME


def shorthand(key: str, model: type[BaseModel]) -> BeforeValidator:
    """Let a lone value stand for the mapping with that one key."""

    def expand(value: object) -> object:
        return value if isinstance(value, dict) else {key: _scalar_text(value)}

    return BeforeValidator(expand, json_schema_input_type=str | model)


def _scalar_text(value: object) -> object:
    return str(value) if type(value) is int else value


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"{name!r} is not a name; use letters, digits and _, as in db_password")
    return name


NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})
Duration = Annotated[float, BeforeValidator(parse_seconds), NUMBER_OR_TEXT]
Text = Annotated[str, StringConstraints(min_length=1)]
Scalar = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
Name = Annotated[str, AfterValidator(_name)]
ONE_OR_MORE = BeforeValidator(listed, json_schema_input_type=str | list[str])
Patterns = Annotated[list[Annotated[Text, AfterValidator(_pattern)]], ONE_OR_MORE]


def _publish_choices(schema: dict[str, Any], model: Any) -> None:
    if model.choices:
        keys = (model.model_fields[name].alias or name for name in model.choices)
        schema["oneOf"] = [{"required": [key]} for key in keys]


class Spec(BaseModel):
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
