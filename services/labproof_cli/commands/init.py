"""`labproof init`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from labproof.errors import InputError
from labproof.formats.text import read_bytes

_STARTER = Path(__file__).parent.parent / "gate" / "starter"
_CONFIG, _CREDENTIALS = "labproof.yaml", "credentials.yaml"
_PLAN_ENTRY = b"- path: plans/smoke.yaml"
_NEXT = """
Next:
  git add . && git commit -m "Gate changes with labproof"
  labproof gate --from HEAD          # then edit net/devices.yaml, and run it again"""
# Not among the starter's files, where they would take effect on the starter itself.
_IGNORE_FILES = {
    ".gitignore": (_CREDENTIALS, ".wicked-testing/"),
    ".netvizignore": (_CONFIG, "landscape.yaml", _CREDENTIALS, "plans/"),
}


@click.command("init")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a small inventory, a Landscape, a plan and labproof.yaml. Nothing is replaced."""
    if os.path.lexists(folder / _CONFIG):
        raise InputError(f"{folder / _CONFIG} exists already; edit it, or name another folder")
    for ignore_file, patterns in _IGNORE_FILES.items():
        _ignore(folder / ignore_file, patterns)
    has_inventory = any((folder / "net").glob("*"))
    for name in list(_missing(folder, has_inventory)):
        data = (_STARTER / name).read_bytes()
        if has_inventory:  # It lacks the example device that the plan names.
            data = data.replace(_PLAN_ENTRY, b"# " + _PLAN_ENTRY)
        _append(folder / name, data)
        click.echo(f"wrote {folder / name}")
    click.echo(_NEXT)


def _missing(folder: Path, has_inventory: bool) -> Iterator[Path]:
    """labproof.yaml comes last, so that init can be run again after a failure."""
    names = sorted(path.relative_to(_STARTER) for path in _STARTER.rglob("*.yaml"))
    # Example devices must not slip into a real inventory.
    for name in sorted(names, key=lambda name: name.name == _CONFIG):
        if not os.path.lexists(folder / name) and not (has_inventory and name.parts[0] == "net"):
            yield name


def _ignore(path: Path, patterns: Sequence[str]) -> None:
    before = read_bytes(path) if os.path.lexists(path) else b""
    if lacking := [one for one in patterns if one.encode() not in before.splitlines()]:
        unended = "\n" if before and not before.endswith(b"\n") else ""
        _append(path, (unended + "\n".join(lacking) + "\n").encode())
        click.echo(f"{'added to' if before else 'wrote'} {path}: {', '.join(lacking)}")


def _append(target: Path, data: bytes) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(mode=0o600 if target.name == _CREDENTIALS else 0o666)
        with target.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
