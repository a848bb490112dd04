"""Options that several commands share."""

from pathlib import Path

import click

from labproof_cli.global_options import F

remote_option = click.option(
    "--remote",
    is_flag=True,
    help="Use the services at LABPROOF_BUS or LABPROOF_URL, instead of working in this process.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
twin_option = click.option(
    "--twin", is_flag=True, help="Use the twin of the inventory (-i) as the lab."
)
always_remote_option = click.option("--remote", is_flag=True, hidden=True, expose_value=False)
"""For the commands that only ever use the services, where users add it out of habit."""
allow_local_shell_option = click.option(
    "--allow-local-shell",
    is_flag=True,
    help="Let plans run shell, file and HTTP steps on the executor's own machine.",
)


def lab_file_options(function: F) -> F:
    """--landscape and --credentials."""
    texts = {
        "credentials": "The credentials.  [default: credentials.yaml beside the Landscape]",
        "landscape": "The Landscape, which declares the lab's devices.",
    }
    for name, text in texts.items():
        kind = click.Path(dir_okay=False, path_type=Path)
        option = click.option(f"--{name}", type=kind, envvar=f"LABPROOF_{name.upper()}", help=text)
        function = option(function)
    return function


class _Address(click.ParamType[tuple[str, int]]):
    name = "host:port"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, int]:
        host, _, port = value.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            self.fail(f"{value!r} must look like 127.0.0.1:8080", param, ctx)
        return host, int(port)


ADDRESS = _Address()
