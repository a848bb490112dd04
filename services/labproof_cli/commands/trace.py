"""`labproof trace`."""

import json
from typing import TYPE_CHECKING

import click

from labproof.errors import InputError
from labproof_cli.comparison import load_both, open_sides, write
from labproof_cli.global_options import GlobalOptions
from labproof_cli.options import json_option

if TYPE_CHECKING:
    from labproof_network.forwarding.network import Network
    from labproof_reviewer.network.trace_output import TraceReport


@click.command("trace")
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option(
    "--protocol",
    type=click.Choice(["tcp", "udp", "icmp"], case_sensitive=False),
    help="[default: icmp, or tcp with --port]",
)
@click.option("--port", type=click.IntRange(1, 65535), help="The destination port.  [default: 80]")
@click.option("--one-way", is_flag=True, help="Do not ask for the reply to arrive.")
@click.option(
    "--from", "before", metavar="REF|DIR", help="Also trace it there: in a folder or at a git ref."
)
@click.option("--twin", is_flag=True, help="Send real packets through the twin.")
@click.option(
    "--size",
    type=click.IntRange(0, 65535),
    default=0,
    help="With --twin: the size of the IP packet, which is not fragmented.",
)
@json_option
@click.pass_obj
def command(
    options: GlobalOptions,
    source: str,
    target: str,
    protocol: str | None,
    port: int | None,
    one_way: bool,
    before: str | None,
    twin: bool,
    size: int,
    as_json: bool,
) -> None:
    """Follow a flow hop by hop, there and back. Exits 1 if it does not work.

    FROM and TO are each a device, device:interface or an address.
    """
    protocol = protocol or ("tcp" if port else "icmp")
    if protocol == "icmp" and port:
        raise click.UsageError("ICMP has no ports; give --protocol tcp or udp, or drop --port")
    question = source, target, protocol, None if protocol == "icmp" else port or 80
    if twin:
        if before:
            raise click.UsageError("--twin traces the inventory as it is; drop --from")
        from labproof.twins import Flow
        from labproof_cli.twin import subcommands

        flow = Flow.parse(*question[:3], port=question[3], one_way=one_way or None, size=size)
        raise SystemExit(subcommands.run(subcommands.trace(options, flow, as_json)))
    if size:
        raise click.UsageError("--size needs --twin; the model prints the largest size that fits")
    base, head = _networks(options, before)
    report = _report(head, question, one_way)
    document, text = report.as_document(), report.as_text()
    if base:
        try:
            was = _report(base, question, one_way)
            document["base"], earlier = was.as_document(), was.as_text()
        except InputError as error:
            document["base"], earlier = None, f"no such flow: {error}\n"
        text = f"== before ({before})\n{earlier}\n== after\n{text}"
    write(json.dumps(document, indent=2) + "\n" if as_json else text, None)
    raise SystemExit(0 if report.works else 1)


def _networks(options: GlobalOptions, before: str | None) -> "tuple[Network | None, Network]":
    from labproof_network.forwarding.network import Network

    if before is None:
        from labproof_cli.inventories import load_whole

        return None, Network(load_whole(options))
    from labproof_network.changeset import compare
    from labproof_reviewer.network.impact.change import NetworkChange, Side

    base, head = load_both(options, open_sides(options, before, None, merge_base=False))
    change = NetworkChange(Side(base.inventory), Side(head.inventory), compare(base, head).renames)
    return change.before, change.after


def _report(
    network: "Network", question: tuple[str, str, str, int | None], one_way: bool
) -> "TraceReport":
    from labproof_network.forwarding.dataplane.ends import trace_between
    from labproof_reviewer.network.trace_output import TraceReport

    trace = trace_between(network.dataplane, *question)
    return TraceReport(trace, one_way=one_way, is_unsettled=bool(network.routing.unsettled))
