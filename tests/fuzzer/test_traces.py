import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import SourceError
from labproof_fuzzer.findings.traces import Trace, read_trace

TRACE = Trace(target="etcd", nodes=3, config={"PreVote": True}, ops=[("tick", 1, 10), ("crash", 3)])
TICKS = [("tick", node, 1) for node in (1, 2, 3)]


def read(folder, content, nodes=None):
    path = folder / "trace.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return read_trace(path, nodes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_trace_is_read_back(tmp_path, encoding):
    assert read(tmp_path, TRACE.dumps().decode().replace("\n", "\r\n").encode(encoding)) == TRACE


def test_a_trace_is_saved_in_the_lowest_version_that_has_its_operations(tmp_path):
    assert json.loads(TRACE.dumps())["version"] == 1
    newer = read(tmp_path, Trace(target="etcd", nodes=3, ops=[("read", 0)]).dumps())
    assert (newer.version, newer.ops) == (2, [("read", 0)])


def test_the_six_kinds_of_choice_run_in_the_step_loops_order(tmp_path):
    choices = [
        {"Type": "ClientRequest", "Step": 1, "Request": 7},
        {"Type": "Node", "Node": 0, "From": 1, "To": 2, "MaxMessages": 500},
        {"Type": "Node", "From": 2, "To": 1, "MaxMessages": 3},
        {"Type": "StartNode", "Node": 3, "Step": 1},
        {"Type": "StopNode", "Node": 3},
        {"Type": "RandomBoolean", "BooleanChoice": True},
        {"Type": "RandomInteger", "IntegerChoice": 7},
        {"Type": "RandomInteger"},
    ]
    trace = read(tmp_path, choices)
    assert (trace.target, trace.nodes) == ("etcd", 3)
    assert trace.ops == [
        *[("boolean", 1, 1), ("integer", 1, 7), ("integer", 2, 0)],
        *[("crash", 3), ("deliver", 1, 2, 99), *TICKS],
        *[("restart", 3), ("deliver", 2, 1, 3), ("request", 0), *TICKS],
    ]
    assert read(tmp_path, {"trace": choices, "event_trace": []}) == trace


def test_choices_get_a_cluster_that_holds_their_nodes(tmp_path):
    choices = [{"Type": "Node", "From": 5, "To": 1, "MaxMessages": 1}]
    assert (read(tmp_path, choices).nodes, read(tmp_path, choices, nodes=7).nodes) == (5, 7)
    with pytest.raises(SourceError, match="names node 5"):
        read(tmp_path, choices, nodes=3)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is not JSON"),
        (b'{\n"ops": [,]}', "trace.json:2: is not JSON"),
        ({"name": "package"}, "is not a trace"),
        (TRACE.model_dump() | {"version": 3, "more": 1}, "has format 3.*upgrade labproof"),
        (TRACE.model_dump() | {"ops": [["tik", 1, 1]]}, "ops.0: .*did you mean 'tick'"),
        (
            TRACE.model_dump() | {"ops": [["deliver", 1, 2]]},
            r'write \["deliver", from, to, count\]',
        ),
        (TRACE.model_dump() | {"ops": [["crash", 4]]}, "no node 4; they are 1 to 3"),
        ([], "has no step"),
        ([{"Type": "Node"}, {"Type": "Pause"}], "choice 2: Type"),
        ([{"Type": "Node", "Max": 1}], "choice 1: unknown key 'Max'"),
    ],
)
def test_a_bad_trace_is_explained(tmp_path, content, words):
    with pytest.raises(SourceError, match=words):
        read(tmp_path, content)


_WORDS = st.sampled_from(["Type", "Node", "To", "Step", "StopNode", "tick", "trace", "ops"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 12) | _WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(_JSON, st.sampled_from([None, *Trace.model_fields]))
def test_any_json_is_refused_or_is_a_trace_that_can_be_saved(tmp_path_factory, value, field):
    folder = tmp_path_factory.getbasetemp()
    with suppress(SourceError):
        trace = read(folder, TRACE.model_dump() | {field: value} if field else value)
        assert Trace.model_validate_json(trace.dumps()) == trace
