"""Envelopes, filters, rate limits and the generated documents."""

import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError, UnavailableError
from labproof.events import Envelope, Filter
from labproof.events.asyncapi import documents
from labproof.rates import RateLimit
from labproof.runtime.ledger import salvage

DOCS = Path(__file__).parents[2] / "docs"

words = st.sampled_from(["a", "b", "c_1"])
types = st.lists(words, min_size=1, max_size=3).map(lambda parts: ".".join(["wicked", *parts]))
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
envelopes = st.builds(
    Envelope, event_type=types, domain=words, payload=st.dictionaries(st.text(), values)
)


def nats_matches(pattern, subject):
    head, _, rest = pattern.partition(".")
    token, _, others = subject.partition(".")
    if not (head and token) or head == ">":
        return bool(head) == bool(token)
    return head in ("*", token) and nats_matches(rest, others)


@given(envelopes)
def test_an_envelope_survives_the_wire(event):
    assert Envelope.decode(event.encode(), event.subject) == event


@given(st.dictionaries(st.sampled_from(sorted(Envelope.model_fields)), values) | values)
def test_any_json_is_an_envelope_or_a_clear_error_and_can_be_answered(value):
    data = json.dumps(value).encode()
    try:
        assert Envelope.decode(data).payload == value["payload"]
    except InputError as error:
        assert str(error).startswith("not an event envelope: ")
    assert Envelope.decode(salvage(data).encode())


@given(envelopes, st.just("*") | types | types.map("{}.*".format), st.none() | words)
def test_a_filter_and_its_subject_choose_the_same_events(event, wanted, domain):
    chosen = Filter.parse(f"{wanted}@{domain}" if domain else wanted)
    assert chosen.matches(event) == nats_matches(chosen.subject, event.subject)


def test_unknown_fields_from_a_newer_minor_version_are_ignored():
    data = '{"event_type":"wicked.a.b","domain":"d","payload":{},"schema_version":"1.9.0","new":1}'
    assert Envelope.decode(data).schema_version == "1.9.0"


def test_a_rate_limit_refills_for_each_caller():
    now = 0
    limit = RateLimit("calls", per_second=2, burst=2, clock=lambda: now)
    for caller in "aab":
        limit.spend(caller)
    with pytest.raises(UnavailableError, match="a is over the limit of 2 calls a second"):
        limit.spend("a")
    now = 0.5
    limit.spend("a")


def test_the_generated_documents_are_current():
    paths = [DOCS / "asyncapi.json", *DOCS.glob("schemas/events/*")]
    written = {path.relative_to(DOCS).as_posix(): path.read_text() for path in paths}
    assert written == documents(), "run `make docs`"


def test_the_smallest_review_request_fits_the_asyncapi_document():
    document = json.loads(documents()["asyncapi.json"])
    [message] = document["channels"]["wicked.review.requested"]["messages"].values()
    validator = jsonschema.Draft7Validator(
        {**message["payload"], "components": document["components"]}
    )
    request = {"event_type": "wicked.review.requested", "domain": "labproof"}
    assert validator.is_valid({**request, "payload": {"head": {"files": {"net.yaml": ""}}}})
    assert not validator.is_valid({**request, "payload": {}})


def test_a_bare_subscriber_is_told_the_version_and_a_payloads_nulls():
    sent = Envelope(event_type="wicked.thing.done", domain="lab", payload={"stop": None}).encode()
    assert json.loads(sent) == {
        "event_type": "wicked.thing.done",
        "domain": "lab",
        "subdomain": "",
        "payload": {"stop": None},
        "schema_version": "1.0.0",
    }
