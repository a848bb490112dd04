"""`labproof rules`."""

import click

from labproof_cli.global_options import refused


@click.command("rules")
@click.argument("names", metavar="[RULE]...", nargs=-1)
@click.option("--markdown", is_flag=True, help="Print every write-up, as the manual has them.")
@refused("--fixable", "labproof never edits an inventory, so no rule has a repair")
def command(names: tuple[str, ...], markdown: bool) -> None:
    """List the validation rules, or explain those that are named."""
    from labproof_reviewer.network import rule_pages

    if names:
        click.echo("\n".join(map(rule_pages.explain, names)), nl=False)
    else:
        click.echo(rule_pages.manual() if markdown else rule_pages.table(), nl=False)
