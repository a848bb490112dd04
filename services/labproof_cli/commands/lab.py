"""`labproof lab`."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from labproof_cli.options import json_option, lab_file_options, remote_option, twin_option

if TYPE_CHECKING:
    from labproof_cli.lab.session import LabSession

_POWER_OPERATIONS = ("on", "off", "cycle", "status")
_PLACE_OPTIONS = ("landscape", "credentials", "remote", "twin")

_TYPED = "labproof.lab.typed"

_Callback = Callable[..., Any]


class _Seconds(click.ParamType[float]):
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        from labproof.formats.plans.draft import parse_seconds

        try:
            return 0 if str(value) == "0" else parse_seconds(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


class _WithCommand(click.Command):
    """Passes what follows `--` as `words`; click alone would forget where it stood."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[_TYPED] = list(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["words"] = args[split + 1 :]
        return rest


def _all_of(*decorators: Callable[[_Callback], _Callback]) -> Callable[[_Callback], _Callback]:
    def decorate(function: _Callback) -> _Callback:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


_selection = _all_of(
    click.argument("names", nargs=-1, metavar="[DEVICE]..."),
    click.option("--role", help="Devices with this role."),
    click.option("--group", help="Devices in this group."),
    click.option("--platform", help="Devices on this platform."),
    click.option("--feature", "features", multiple=True, metavar="NAME[=VALUE]", help="With it."),
    click.option("--all", "everything", is_flag=True, help="Every device that is not skipped."),
)
_leasing = _all_of(
    click.option("--wait", type=_Seconds(), help="Queue for this long.  [default: no limit]"),
    click.option(
        "--lease",
        "within",
        metavar="NAME",
        envvar="LABPROOF_LEASE",
        help="Work under a lease that is already held.",
    ),
)


def _in_session(function: _Callback) -> _Callback:
    """Give a command its `LabSession`, run what it returns, and exit with the result.

    Where the lab is may be said before the command's name or after it.
    """

    @lab_file_options
    @remote_option
    @twin_option
    @wraps(function)
    def with_session(**options: Any) -> None:
        from labproof_cli.lab.session import SESSION_OPTIONS, LabSession

        context = click.get_current_context()
        assert context.parent
        for name in _PLACE_OPTIONS:
            if context.get_parameter_source(name) != click.core.ParameterSource.COMMANDLINE:
                options[name] = context.parent.params[name]
        options["twin"] = context.obj if options["twin"] else None
        session = LabSession(
            **{name: options.pop(name) for name in SESSION_OPTIONS if name in options}
        )
        context.exit(session.run(function(session, **options)))

    return with_session


@click.group("lab")
@lab_file_options
@remote_option
@twin_option
def command(**_: Any) -> None:
    """Work with the lab's devices. A DEVICE is a name, a glob, or several with commas."""


@command.command("list")
@_selection
@json_option
@_in_session
def list_devices(session: "LabSession", as_json: bool) -> Any:
    """Show the devices, their last known health, and who holds them."""
    from labproof_cli.lab import devices

    return devices.list_devices(session, as_json)


@command.command("check")
@_selection
@json_option
@_in_session
def check(session: "LabSession", as_json: bool) -> Any:
    """Try each device's SSH login, console and outlet. Exit 1 if any fails."""
    from labproof_cli.lab import devices

    return devices.check(session, as_json)


@command.command("trust")
@_selection
@click.option("--fingerprint", metavar="SHA256:...", help="Trust the key only if it is this one.")
@click.option("--replace", is_flag=True, help="Replace a key that has changed.")
@_in_session
def trust(session: "LabSession", fingerprint: str | None, replace: bool) -> Any:
    """Record the host keys that devices and their jump hosts offer now."""
    from labproof_cli.lab import devices

    return devices.trust(session, fingerprint, replace)


@command.command("exec", cls=_WithCommand, context_settings={"ignore_unknown_options": True})
@_selection
@_leasing
@click.option("--timeout", type=_Seconds(), default="60s", show_default=True, help="Then kill it.")
@click.option("--credential", metavar="NAME", help="Another of the device's than its first.")
@click.option("--serial", is_flag=True, help="Run it on the console, not over SSH.")
@json_option
@_in_session
def execute(session: "LabSession", words: list[str], **options: Any) -> Any:
    """Run a command on devices, all at once: exec DEVICE... -- COMMAND.

    One word is a line for the device's shell; several reach the program as they are. For one
    device the exit code is the command's; for several, 1 if any fails.
    """
    from labproof_cli.lab import actions

    if unmarked := not words:
        keep = 0 if session.has_selector else 1
        session.names, words = session.names[:keep], list(session.names[keep:])
    if typo := next((word for word in (*session.names, *words[:1]) if word[:1] == "-"), None):
        raise click.NoSuchOption(typo)
    if not words or not options["timeout"]:
        raise click.UsageError("give a command and time for it, as in: lab exec dut-1 -- uname -r")
    if unmarked and not _is_sublist(words, click.get_current_context().meta[_TYPED]):
        raise click.UsageError(f"an option stands inside the command; {actions.MARK_THE_COMMAND}")
    return actions.execute(session, words, unmarked=unmarked, **options)


def _is_sublist(words: list[str], typed: list[str]) -> bool:
    return any(typed[at : at + len(words)] == words for at in range(len(typed)))


@command.command("power")
@_selection
@_leasing
@click.option("--timeout", type=_Seconds(), default="60s", show_default=True, help="To switch.")
@json_option
@_in_session
def power(session: "LabSession", timeout: float, as_json: bool) -> Any:
    """Switch or read outlets: power on|off|cycle|status DEVICE..."""
    from labproof_cli.lab import actions

    ends = (*session.names[:1], *session.names[-1:])
    operation: Any = next((word for word in ends if word in _POWER_OPERATIONS), None)
    if operation is None:
        raise click.UsageError(f"say what to do: {', '.join(_POWER_OPERATIONS)}")
    session.names = session.names[1:] if ends[0] == operation else session.names[:-1]
    return actions.power(session, operation, timeout, as_json)


@command.command("console")
@click.argument("names", nargs=1, metavar="DEVICE", callback=lambda _, __, name: [name])
@_leasing
@click.option("--watch", is_flag=True, help="Only read, beside whoever holds the device.")
@_in_session
def console(session: "LabSession", watch: bool) -> Any:
    """Attach this terminal to a serial console. Ctrl-] leaves."""
    from labproof_cli.lab.console import attach

    return attach(session, watch)


@command.command("lease", cls=_WithCommand)
@_selection
@_leasing
@click.option("--count", type=click.IntRange(min=1), help="How many that fit.  [default: 1]")
@click.option("--for", "duration", type=_Seconds(), help="Return at once, and keep it this long.")
@click.option("--release", metavar="NAME", help="End a lease, whoever holds it.")
@json_option
@_in_session
def lease(session: "LabSession", release: str | None, as_json: bool, **options: Any) -> Any:
    """Hold devices until Ctrl-C, or while `-- COMMAND` runs. With none, show leases and queue."""
    from labproof_cli.lab import leases

    if release:
        return leases.release(session, release)
    if options["words"] and options["duration"]:
        raise click.UsageError("give --for or a command, not both")
    if session.names or session.has_selector or any(options.values()):
        return leases.hold(session, as_json=as_json, **options)
    return leases.show(session, as_json)
