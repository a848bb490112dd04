"""`labproof copy-files`."""

import click


@click.command("copy-files")
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Copy a file store, to back it up, restore it or move it.

    Each of SOURCE and TARGET is a folder or an s3:// URL. What TARGET has already is left alone.
    """
    from labproof.adapters.file_store import FileStore
    from labproof.formats.plaintext import counted

    copied = FileStore(source).copy_to(FileStore(target))
    click.echo(f"Copied {counted(copied, 'file')}.")
