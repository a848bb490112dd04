"""`labproof status`."""

import click

from labproof_cli.options import always_remote_option


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@always_remote_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show the services, queue depths and cursor lag. Exit 1 if a service is missing or the
    store is full or takes no writes."""
    import asyncio

    from labproof_cli import status_report

    report = asyncio.run(status_report.fetch())
    if as_json:
        click.echo(report.model_dump_json())
    else:
        status_report.show(report)
    is_sound = report.store_has_room and report.store_takes_writes
    context.exit(0 if is_sound and not report.missing else 1)
