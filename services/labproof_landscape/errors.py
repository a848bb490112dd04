"""How reaching a device goes wrong."""

import os

from labproof.errors import UnavailableError


class DeviceError(UnavailableError):
    """The device, its console or its outlet could not do what was asked."""


class UnreachableError(DeviceError):
    """Nothing answered, as is to be expected while a device boots."""


class UntrustedError(DeviceError):
    """The host key is unknown or has changed, which no waiting will mend."""


class DeviceTimeoutError(DeviceError):
    """The time ran out after the work had begun."""


class LinkLostError(DeviceError):
    """The link went away after the work had begun, so its effect is not known."""


class NoCommandLineError(DeviceError):
    """A switch gives no terminal, or a Unix shell on it. The command has not been typed."""


class UnixShellError(NoCommandLineError):
    """The login starts a Unix shell."""


class MissingFileError(DeviceError):
    """The device has no file at that path."""


def cause_of(error: BaseException) -> str:
    """An error in a few words, without Python's decoration."""
    if isinstance(error, OSError) and error.errno:
        return (os.strerror(error.errno) if error.errno > 0 else str(error.strerror)).lower()
    return str(error) or ("no answer" if isinstance(error, TimeoutError) else type(error).__name__)
