"""`labproof provision`."""

from pathlib import Path

import click

from labproof_cli.options import ADDRESS

_Address = tuple[str, int]


@click.command("provision", context_settings={"show_default": True})
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--nats", type=ADDRESS, default="nats:4222", help="Where clients find NATS.")
@click.option("--redis", type=ADDRESS, default="redis:6379", help="Where services find Redis.")
@click.option("--url", default="http://localhost:8080", help="Where users find the gateway.")
@click.option("--bind", default="0.0.0.0", help="The address that both servers listen on.")
@click.option("--data", type=click.Path(path_type=Path), default="/data", help="The servers' data.")
@click.option(
    "--tls",
    nargs=3,
    metavar="CERTIFICATE KEY AUTHORITY",
    help="Use TLS for both servers. These are paths as the servers and services will see them.",
)
def command(
    folder: Path,
    nats: _Address,
    redis: _Address,
    url: str,
    bind: str,
    data: Path,
    tls: tuple[str, str, str] | None,
) -> None:
    """Write the servers' configuration and everyone's credentials, for a deployment.

    Passwords that FOLDER already has are kept.
    """
    from labproof_cli.stack.layout import Server, Tls, provision

    def server(host: str, port: int) -> Server:
        return Server(f"{bind}:{port}", f"{host}:{port}", data)

    provision(folder, server(*nats), server(*redis), url, Tls(*tls) if tls else None)
    click.echo(f"{folder / 'config'}: nats.conf and redis.conf")
    click.echo(f"{folder / 'access'}: an environment file for each service and each kind of user")
