"""`labproof copy-files`."""

import click


@click.command("copy-files")
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Copy a file store, to back it up, restore it or move it.

    Each of SOURCE and TARGET is a folder or an s3:// URL. What TARGET has already is left alone,
    unless its size differs. A damaged file is named, and not copied.
    """
    from labproof.adapters.file_store import FileStore
    from labproof.formats.plaintext import counted

    copied = FileStore(source).copy_to(FileStore(target))
    for path in copied.damaged:
        click.echo(f"warning: {path} in {source} is damaged, and was not copied", err=True)
    click.echo(f"Copied {counted(copied.files, 'file')}.")
