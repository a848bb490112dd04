"""Options that several commands share."""

import click

remote_option = click.option(
    "--remote",
    is_flag=True,
    help="Use the services at LABPROOF_BUS or LABPROOF_URL, instead of working in this process.",
)
