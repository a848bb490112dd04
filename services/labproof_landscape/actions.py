"""Actions that an extension defines: a method marked `@action` can be invoked over the bus."""

import inspect
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from labproof.errors import InputError
from labproof.formats.models import explain
from labproof.formats.suggest import did_you_mean

_Method = TypeVar("_Method", bound=Callable[..., Awaitable[Any]])
_MARK = "__labproof_action__"


def action(method: _Method) -> _Method:
    """Offer an extension's async method to the holder of a lease, and to plans.

    Its signature is the action's definition: the arguments are checked against the annotations.
    """
    is_async = inspect.iscoroutinefunction(method)
    if not is_async:
        raise TypeError(f"the action {method.__qualname__} must be an async def")
    setattr(method, _MARK, True)
    return method


def action_names(extension: object) -> list[str]:
    """An override of an action is an action too, whether or not it is marked again."""
    members = (member for cls in type(extension).__mro__ for member in vars(cls).items())
    return sorted({name for name, value in members if getattr(value, _MARK, None) is True})


def find_action(extension: object, name: str, title: str) -> Callable[..., Awaitable[object]]:
    """The action's method, behind a check of its arguments. Errors call the extension `title`."""
    if name not in (names := action_names(extension)):
        hint = did_you_mean(name, names) or f"; it has {', '.join(names) or 'none'}"
        raise InputError(f"{title} has no action {name!r}{hint}")
    method = getattr(extension, name)
    return _checked(method, f"{name} of {title}")


def _checked(
    method: Callable[..., Awaitable[object]], title: str
) -> Callable[..., Awaitable[object]]:
    # `start` makes the coroutine without running it, so only the arguments can fail below. A
    # ValidationError inside the method is not the caller's mistake.
    @wraps(method)
    def start(*args: object, **kwargs: object) -> Awaitable[object]:
        return method(*args, **kwargs)

    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(start)

    @wraps(method)
    def call(*args: object, **kwargs: object) -> Awaitable[object]:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            raise InputError(f"bad arguments for {title}: {explain(error)}") from None

    return call
