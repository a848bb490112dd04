"""Options that `gate` and `gates show` share."""

import click

from labproof_cli.comparison import OUTPUT_FILE
from labproof_cli.global_options import F
from labproof_cli.runs.options import junit_option


def document_options(function: F) -> F:
    """--output, --summary-out and --junit."""
    comment = click.option(
        "-o", "--output", type=OUTPUT_FILE, help="Also write the comment, as Markdown."
    )
    summary = click.option(
        "--summary-out", type=OUTPUT_FILE, help="Also write the summary, as JSON."
    )
    return comment(summary(junit_option(function)))
