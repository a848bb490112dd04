"""The options of the commands that read the lab."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from labproof_cli.options import lab_file_options, remote_option, twin_option


def reading_the_lab(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command a `LabSession` as `session`."""

    @click.argument("names", nargs=-1, metavar="[DEVICE]...")
    @lab_file_options
    @remote_option
    @twin_option
    @click.option(
        "--lease",
        "within",
        metavar="NAME",
        envvar="LABPROOF_LEASE",
        help="Work under a lease that is already held.",
    )
    @wraps(function)
    def with_session(**options: Any) -> None:
        from labproof_cli.lab.session import SESSION_OPTIONS, LabSession

        options["twin"] = click.get_current_context().obj if options["twin"] else None
        place = {name: options.pop(name) for name in SESSION_OPTIONS if name in options}
        function(session=LabSession(**place), **options)

    return with_session
