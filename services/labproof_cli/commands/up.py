"""`labproof up`."""

from pathlib import Path

import click

from labproof_cli.options import allow_local_shell_option, lab_file_options

_LANDSCAPE = Path("landscape.yaml")


@click.command("up")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the data, the logs and the credentials.  [default: .labproof]",
)
@lab_file_options
@click.option("--demo-lab", is_flag=True, help="Start a few virtual devices as the lab.")
@allow_local_shell_option
def command(
    folder: Path | None,
    landscape: Path | None,
    credentials: Path | None,
    demo_lab: bool,
    allow_local_shell: bool,
) -> None:
    """Run NATS, Redis and every service on this machine, until Ctrl-C.

    The lab is that of landscape.yaml, if it is there and no other is given.
    """
    import asyncio

    from labproof import settings
    from labproof_cli.stack.up import Up

    if demo_lab and landscape:
        raise click.UsageError("give --demo-lab or --landscape, not both")
    if not (demo_lab or landscape) and _LANDSCAPE.exists():
        landscape = _LANDSCAPE
    if credentials and not landscape:
        raise click.UsageError("--credentials needs --landscape")
    folder = (folder or settings.data_dir()).resolve()
    asyncio.run(Up(folder, landscape, credentials, demo_lab, allow_local_shell).run())
