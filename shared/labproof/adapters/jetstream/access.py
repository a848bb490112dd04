"""What each role may do on the NATS server, derived from the events themselves."""

from typing import Any

from labproof import roles
from labproof.adapters.jetstream.names import (
    INBOX,
    STREAM,
    call_subject,
    consumer_api,
    inbox_prefix,
    stream_api,
)
from labproof.events.catalog import catalog
from labproof.events.envelope import SUBJECT_PREFIX

_ALL_EVENTS = f"{SUBJECT_PREFIX}.>"
_CALLS_SERVED = {
    roles.REVIEWER: ("reviews", "verdicts"),
    roles.EXECUTOR: ("runs",),
    roles.LANDSCAPE_AGENT: ("lab",),
    roles.FUZZER: ("fuzz",),
    roles.GATE: ("gates",),
}
# With `js_ack_fc_v2`, a server puts its domain and a hash of the account before the stream's name.
_ACK_PREFIXES = (f"$JS.ACK.{STREAM}", f"$JS.ACK.*.*.{STREAM}")
_ACKNOWLEDGING = tuple(f"{prefix}.>" for prefix in _ACK_PREFIXES)
_READING = (
    stream_api("INFO"),
    consumer_api("CREATE", "*", ">"),
    consumer_api("MSG.NEXT", "*"),
    consumer_api("DELETE", "*"),
)
# What other clients use to read a stream: an operator brings their own.
_READING_WITH_OTHER_TOOLS = (
    "$JS.API.INFO",
    "$JS.API.STREAM.NAMES",
    "$JS.API.STREAM.LIST",
    stream_api("MSG.GET"),
    f"$JS.API.CONSUMER.*.{STREAM}",
    f"$JS.API.CONSUMER.*.{STREAM}.*",
    consumer_api("DURABLE.CREATE", "*"),
    *_ACKNOWLEDGING,
    "$JS.FC.>",
)


def permissions(role: str) -> dict[str, Any]:
    """The `permissions` block of the role's user in a nats-server configuration."""
    publish = [*_events(role), call_subject(role, ">"), *_READING]
    subscribe = [_ALL_EVENTS, f"{inbox_prefix(role)}.>"]
    if role == roles.OPERATOR:
        publish += _READING_WITH_OTHER_TOOLS
        subscribe.append(f"{INBOX}.>")
    if role in roles.SERVICES:
        publish += [stream_api("CREATE"), consumer_api("LIST"), *_ACKNOWLEDGING]
        publish += [
            f"{INBOX}.>",
            *(f"{inbox_prefix(caller)}.>" for caller in sorted(roles.EVERYONE)),
        ]
        subscribe += [call_subject("*", f"{area}.>") for area in ("core", *_CALLS_SERVED[role])]
    others = [
        subject
        for kind in catalog()
        for service in kind.handled_by
        if service != role
        for subject in _subjects_of_queue(kind.queue(service))
    ]
    return {"publish": {"allow": publish, "deny": others}, "subscribe": {"allow": subscribe}}


def _events(role: str) -> list[str]:
    if role == roles.OPERATOR:
        return [_ALL_EVENTS]
    if role == roles.PIPELINE:
        return [kind.subject() for kind in catalog() if kind.is_request()]
    return [kind.subject() for kind in catalog() if role in kind.published_by]


def _subjects_of_queue(queue: str) -> tuple[str, ...]:
    """Those that would take work from a queue, or change it."""
    return (
        consumer_api("CREATE", queue),
        consumer_api("CREATE", queue, ">"),
        consumer_api("DURABLE.CREATE", queue),
        consumer_api("DELETE", queue),
        consumer_api("PAUSE", queue),
        consumer_api("MSG.NEXT", queue),
        *(f"{prefix}.{queue}.>" for prefix in _ACK_PREFIXES),
    )
