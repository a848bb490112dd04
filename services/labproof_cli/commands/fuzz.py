"""`labproof fuzz`: campaigns against Raft libraries, and their findings."""

from pathlib import Path
from typing import Any

import click

from labproof_cli.options import remote_option

_TARGET_HELP = (
    "etcd, etcd-raft, libraft, pysyncobj, an installed target of your own, or a command such as "
    "./adapter."
)

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the findings and the coverage plot.  [default: .labproof/fuzz/ID]",
)
_source_option = click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A checkout of the target's library, to run in place of the installed one.",
)
_corpus_option = click.option(
    "--corpus",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder that keeps the best schedules from one campaign to the next.",
)


def _read_known(context: click.Context, option: click.Parameter, path: Path | None) -> Any:
    from labproof_fuzzer.findings.known import read_known

    return read_known(path) if path else ()


def _read_pins(context: click.Context, option: click.Parameter, pins: tuple[str, ...]) -> Any:
    if malformed := [pin for pin in pins if "=" not in pin]:
        raise click.BadParameter(f"write {malformed[0]!r} as NAME=VALUE")
    values: dict[str, str] = {}
    for name, value in (pin.split("=", 1) for pin in pins):
        if values.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} can be held at only one value")
    return values


_known_option = click.option(
    "--known",
    type=click.Path(path_type=Path),
    callback=_read_known,
    help="A file of known findings, which are counted and not reported.",
)
_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, 300, min_open=True),
    default=5,
    show_default=True,
    help="Seconds after which an episode is a hang.",
)


@click.group("fuzz")
def command() -> None:
    """Fuzz a Raft library with replayable schedules."""


@command.command()
@click.option("--target", required=True, help=_TARGET_HELP)
@click.option("--nodes", type=int, default=3, show_default=True, help="The size of the cluster.")
@click.option("--episodes", type=int, help="Stop after so many episodes.")
@click.option("--seconds", type=float, help="Stop after so long.  [default: 60]")
@click.option("--seed", type=int, help="Decides every schedule.  [default: a new one]")
@click.option(
    "--workers",
    type=int,
    help="Processes.  [default: one a core; with --seed and --episodes 1, to be repeatable]",
)
@click.option(
    "--generator",
    type=click.Choice(["phases", "steps"]),
    default="phases",
    show_default=True,
    help="How new schedules are made.",
)
@click.option(
    "--guide",
    type=click.Choice(["near-miss", "state", "trace", "none"]),
    default="none",
    show_default=True,
    help="What makes a schedule worth mutating.",
)
@click.option("--fail-fast", is_flag=True, help="Stop at the first finding.")
@_source_option
@_corpus_option
@_known_option
@click.option(
    "--without", metavar="FAULT", multiple=True, help="Leave out a fault or a feature. Repeatable."
)
@click.option(
    "--option",
    "options",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_read_pins,
    help="Hold an option of the target at one value. Repeatable.",
)
@_timeout_option
@_out_option
@_json_option
@remote_option
def run(
    target: str,
    source: Path | None,
    corpus: Path | None,
    out: Path | None,
    as_json: bool,
    remote: bool,
    **settings: Any,
) -> None:
    """Run a campaign. Exits 1 if it finds a violation."""
    from labproof_cli.fuzz.campaigns import FuzzSession

    raise SystemExit(FuzzSession(remote, as_json, out, target, source, corpus).start(settings))


@command.command()
@click.argument("campaign_id", metavar="[ID]", required=False)
@click.option(
    "--target", help="The command again, if the target was one; or its name, with --source."
)
@_source_option
@_corpus_option
@_out_option
@_json_option
@remote_option
def resume(
    campaign_id: str | None,
    target: str | None,
    source: Path | None,
    corpus: Path | None,
    out: Path | None,
    as_json: bool,
    remote: bool,
) -> None:
    """Go on with a campaign that was stopped; by default, the latest."""
    from labproof_cli.fuzz.campaigns import FuzzSession

    raise SystemExit(FuzzSession(remote, as_json, out, target, source, corpus).resume(campaign_id))


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 200), default=20, show_default=True)
@_json_option
@remote_option
def list_campaigns(limit: int, as_json: bool, remote: bool) -> None:
    """List the latest campaigns."""
    from labproof_cli.fuzz.campaigns import FuzzSession

    FuzzSession(remote, as_json).list(limit)


@command.command()
@click.argument("campaign_id", metavar="ID")
@_out_option
@_json_option
@remote_option
def show(campaign_id: str, out: Path | None, as_json: bool, remote: bool) -> None:
    """Show a campaign so far, and save its findings."""
    from labproof_cli.fuzz.campaigns import FuzzSession

    FuzzSession(remote, as_json, out).show(campaign_id)


@command.command()
@click.argument("campaign_id", metavar="ID")
@_json_option
@remote_option
def cancel(campaign_id: str, as_json: bool, remote: bool) -> None:
    """Stop a campaign. It can be resumed."""
    from labproof_cli.fuzz.campaigns import FuzzSession

    FuzzSession(remote, as_json).cancel(campaign_id)


@command.command()
@click.argument("trace", type=click.Path(path_type=Path))
@click.option("--target", help=f"{_TARGET_HELP}  [default: the trace's; for choices, etcd]")
@click.option("--nodes", type=click.IntRange(1, 9), help="The size of the cluster.")
@_timeout_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the account and the diagram of a violation in this folder.",
)
@_source_option
@_known_option
@click.option("--shrink", is_flag=True, help="Shrink a trace that shows a violation.")
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML to this file."
)
@_json_option
def replay(trace: Path, junit: Path | None, as_json: bool, **options: Any) -> None:
    """Run a trace again, or every trace in a folder. Exits 1 on a violation."""
    from labproof_cli.fuzz.replays import Replayer
    from labproof_cli.fuzz.suites import replay_path

    raise SystemExit(replay_path(Replayer(**options), trace, junit, as_json))


@command.command("check-target")
@click.argument("argument", metavar="TARGET", required=False)
@click.option("--target", help=_TARGET_HELP)
@click.option("--nodes", type=int, default=3, show_default=True, help="The size of the cluster.")
@click.option("--episodes", type=int, default=100, show_default=True, help="Each is run twice.")
@click.option("--seed", type=int, default=0, show_default=True, help="Decides every schedule.")
@_timeout_option
@_source_option
@_json_option
def check_target(
    argument: str | None, target: str | None, source: Path | None, as_json: bool, **settings: Any
) -> None:
    """Test that a target follows the protocol and is deterministic. Exits 1 if it is not."""
    from labproof_cli.fuzz.replays import check

    if not (target := argument or target):
        raise click.UsageError("name the target to check")
    raise SystemExit(check(target, source, settings, as_json))
