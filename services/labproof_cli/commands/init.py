"""`labproof init`."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from labproof.errors import InputError

_STARTER = Path(__file__).parent.parent / "gating" / "starter"
_CONFIG, _CREDENTIALS = "labproof.yaml", "credentials.yaml"
_NEXT = """
Next:
  git add net plans landscape.yaml labproof.yaml && git commit -m "Gate changes with labproof"
  labproof gate --from HEAD          # then edit net/devices.yaml, and run it again
Have git ignore credentials.yaml and .wicked-testing/, where the evidence goes."""


@click.command("init")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a small inventory, a Landscape, a plan and labproof.yaml. Nothing is replaced."""
    if os.path.lexists(folder / _CONFIG):
        raise InputError(f"{folder / _CONFIG} exists already; edit it, or name another folder")
    for name in list(_missing(folder)):
        _copy(_STARTER / name, folder / name)
        click.echo(f"wrote {folder / name}")
    click.echo(_NEXT)


def _missing(folder: Path) -> Iterator[Path]:
    """labproof.yaml comes last, so that init can be run again after a failure."""
    names = sorted(path.relative_to(_STARTER) for path in _STARTER.rglob("*.yaml"))
    # Example devices must not slip into a real inventory.
    has_inventory = any((folder / "net").glob("*"))
    for name in sorted(names, key=lambda name: name.name == _CONFIG):
        if not os.path.lexists(folder / name) and not (has_inventory and name.parts[0] == "net"):
            yield name


def _copy(source: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(mode=0o600 if target.name == _CREDENTIALS else 0o666, exist_ok=False)
        target.write_bytes(source.read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
