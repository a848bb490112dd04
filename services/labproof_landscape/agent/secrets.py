"""Puts secrets into an action at the last moment, so that no plan, message or store has them."""

from functools import partial

from labproof.errors import InputError
from labproof.formats.variables import fill_in, map_texts
from labproof.lab import Action, Content, Run
from labproof.platforms.commands import fill_command
from labproof.ports import Blobs
from labproof_landscape.device import LandscapeDevice

_COMMAND_FIELDS = ("command", "run")


async def with_secrets(action: Action, device: LandscapeDevice, blobs: Blobs) -> Action:
    """A device is told only the secrets of its own credentials."""
    if not action.secrets:
        return action
    values = {name: device.credentials.choose(of).secret for name, of in action.secrets.items()}
    fields = map_texts(vars(action), partial(fill_in, values=values))
    for name in _COMMAND_FIELDS if device.shell == "posix" else ():
        if isinstance(command := getattr(action, name, None), str):
            try:
                fields[name] = fill_command(command, values)
            except ValueError as error:
                raise InputError(str(error)) from None
    if isinstance(action, Run) and action.stdin:
        text = (await action.stdin.read(blobs)).decode(errors="surrogateescape")
        fields["stdin"] = Content(data=fill_in(text, values).encode(errors="surrogateescape"))
    return action.model_copy(update=fields)
