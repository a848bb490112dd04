"""Narrows what a target declares to what a campaign asks for."""

import orjson

from labproof.errors import InputError
from labproof.events.fuzz import Option, Settings
from labproof.formats.suggest import did_you_mean
from labproof_fuzzer.protocol import Description


def restricted(description: Description, settings: Settings) -> Description:
    without: set[str] = set(settings.without)
    if "membership" in without:
        without |= {"learners", "joint"}
    pinned = {name: [_value(description, name, v)] for name, v in settings.options.items()}
    return description.model_copy(
        update={
            "faults": description.faults - without,
            "features": description.features - without,
            "options": description.options | pinned,
        }
    )


def _value(description: Description, name: str, wanted: Option) -> Option:
    """A command line gives text, so `true` and `0` also name values of other types."""
    if (values := description.options.get(name)) is None:
        names = list(description.options)
        raise InputError(
            f"{description.library} has no option {name!r} (it has: {', '.join(names) or 'none'})"
            f"{did_you_mean(name, names)}"
        )
    spelled = {_spelling(value): value for value in values}
    if _spelling(wanted) not in spelled:
        raise InputError(f"the option {name} takes {' or '.join(spelled)}, not {wanted!r}")
    return spelled[_spelling(wanted)]


def _spelling(value: Option) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
