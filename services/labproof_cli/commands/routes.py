"""`labproof routes`."""

import json

import click

from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import json_option


@click.command("routes")
@click.argument("device")
@click.option("--vrf", metavar="NAME", help="The table of this VRF.  [default: the global one]")
@click.option("--netns", metavar="NAME", help="The table of this network namespace.")
@click.option("--table", default="main", metavar="NAME", help="A table of policy routing.")
@json_option
@click.pass_obj
def command(
    options: GlobalOptions,
    device: str,
    vrf: str | None,
    netns: str | None,
    table: str,
    as_json: bool,
) -> None:
    """Print a device's routing table, and why any of its neighbours are down.

    Exits 1 if routing does not converge.
    """
    from labproof_cli.inventories import load_whole
    from labproof_network.forwarding.network import Network
    from labproof_reviewer.network.routes_output import RoutesReport

    report = RoutesReport(Network(load_whole(options)), device, vrf, netns, table)
    if as_json:
        click.echo(json.dumps(report.as_document(), indent=2))
    else:
        click.echo(report.as_text(), nl=False)
    if problem := report.non_convergence():
        click.echo(f"error: {problem}", err=True)
        raise SystemExit(1)
