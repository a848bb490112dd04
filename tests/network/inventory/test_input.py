"""Files as people and their editors leave them."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.errors import SourceError
from labproof.formats.yaml import load_documents
from labproof_network.inventory import yaml_stream
from tests.network.inventory.builder import inventory_of

SERVER = """\
apiVersion: netviz.dev/v1alpha1
kind: server
metadata:
  name: büro-1
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mac: 10:20:30:40:50:59
"""
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def problems(content):
    inventory = inventory_of(files={"x.yaml": content})
    return [(inventory.position(error.place).line, error.message) for error in inventory.errors]


@pytest.mark.parametrize(
    "content",
    [
        SERVER,
        SERVER.rstrip(),
        SERVER.encode("utf-8-sig"),
        SERVER.replace("\n", "\r\n"),
        SERVER.replace("\n", "\r\n").encode("utf-16"),
        SERVER.encode("utf-16-be"),
        f"# A comment\n---\n---\n{SERVER}---\nnull\n---\n",
        f"%YAML 1.1\n---\n{SERVER}...\n",
        SERVER.replace("type: ethernet", "<<: &common {type: ethernet}"),
    ],
)
def test_a_file_reads_as_its_author_meant(content):
    inventory = inventory_of(files={"Zürich/x.yml": content})
    assert inventory.errors == []
    element = inventory.elements["Zürich/büro-1"]
    assert element.spec.interfaces[0].mac == "10:20:30:40:50:59"
    assert inventory.position(element.place("spec", "interfaces", 0, "mac")).column == 12


@pytest.mark.parametrize(
    ("ending", "line", "words"),
    [
        ("      type: wifi\n", 10, "'type' is repeated; it is first set on line 8"),
        ("\tmtu: 1500\n", 10, "indented with a tab"),
        ("<<<<<<< HEAD\n      mtu: 1\n=======\n>>>>>>> other\n", 10, "merge conflict"),
        ("      enabeld: true\n", 10, "did you mean 'enabled'?"),
        ("      mtu: !Ref mtu\n", 10, "the tag !Ref"),
        ("      mtu: 01500\n", 10, "leading zeros"),
        ("      mtu: \x01\n", 10, "control character"),
        ("---\n\n\na: 1\na: 2\n", 14, "first set on line 13"),
        ("---\n" + BOMB, 16, "aliases expand to over 100,000 values"),
        ("---\na: " + "[" * 100_000, 11, "nested more than 64 deep"),
        ("---\na: " + "[" * 100 + "]" * 100, 11, "nested more than 64 deep"),
        ("---\n" + "- " * 100_000, 11, "nested more than 64 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_one_finding_with_its_line(ending, line, words):
    [(found, message)] = problems(SERVER + ending)
    assert found == line
    assert words in message


def test_aliases_are_limited_for_a_whole_file_not_only_for_each_document():
    modest = "---\n" + "".join(BOMB.splitlines(keepends=True)[:5])
    assert "aliases expand" in problems(modest * 1000)[-1][1]


def test_a_legacy_encoding_is_named_with_its_line():
    assert problems(SERVER.encode("cp1252")) == [
        (4, "byte 0xFC is not UTF-8; save the file as UTF-8")
    ]


def test_documents_before_a_syntax_error_keep_their_findings_and_lines():
    found = problems(f"{SERVER}      mtu: 1\n---\n[\n...\n")
    assert [line for line, _ in found] == [10, 13]


def test_empty_documents_count_towards_the_index():
    [element] = inventory_of(files={"x.yaml": f"# Note\n---\n---\n---\n{SERVER}"}).devices
    assert element.index == 2


def outcome(read, text):
    try:
        return repr(list(read(text)))
    except SourceError:
        return "refused"


def carefully(text):
    return (document.data for document in load_documents(text, ""))


SCALARS = (
    *("a", "a b", "a:b", "a#b", "é", "-a", "0", "7", "-7", "+7", "010", "-0", "1_0", "1e3", "1.5"),
    *(
        "1.",
        ".5",
        "1.5e3",
        "0x1F",
        "0X1F",
        "0o7",
        "0b1",
        ".inf",
        "-.INF",
        ".nan",
        "10:20",
        "1.2.3.4",
    ),
    *(
        "::1",
        "2020-01-01",
        "true",
        "TRUE",
        "yes",
        "null",
        "~",
        "",
        "'1'",
        '"a\\tb"',
        "'a''b'",
        "1-4",
    ),
    *("&x a", "*x", "!!str 1", "! 1", "<<", "?", "? a", "=", "%a", "@a", "`a", "a\tb", "9" * 120),
)
PUNCTUATION = (
    *(
        "\n",
        "\n",
        "\n  ",
        "\n    ",
        "\n- ",
        "\n  - ",
        ": ",
        ": ",
        ":",
        ", ",
        ",",
        " ",
        " # c",
        "- ",
    ),
    *("[", "]", "{", "}", "|\n  ", ">-\n  ", "|+\n", "\n---\n", "\n--- ", "\n...\n", "'", '"'),
)
scalars = st.sampled_from(SCALARS)
SHAPES = ("{}: {}\n", "k: [{}, {}]\n", "k: {{{}: {}}}\n", "k:\n- {}\n- {}", "k: {}\n  {}\n")
soup = st.lists(scalars | st.sampled_from(PUNCTUATION), max_size=8).map(
    lambda p: "k: " + "".join(p)
)
shaped = st.builds(str.format, st.sampled_from(SHAPES), scalars, scalars)
data = st.recursive(
    scalars | st.text(max_size=8) | st.integers() | st.floats() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(scalars, inner, max_size=3),
    max_leaves=6,
)
dumped = st.builds(
    lambda value, flow: yaml.safe_dump({"k": value}, default_flow_style=flow, allow_unicode=True),
    data,
    st.booleans(),
)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(soup | shaped | dumped)
def test_the_quick_reader_agrees_with_the_careful_one(text):
    assert outcome(yaml_stream.read_values, text) == outcome(carefully, text)


def test_ordinary_documents_never_need_the_careful_reader(monkeypatch):
    monkeypatch.delattr(yaml_stream, "read_carefully")
    text = f"{SERVER}      ipv4: [10.0.0.1/24]\n      description: R&D, 50% used # why\n"
    assert len(list(yaml_stream.read_values(f"---\n{text}---\n{text}"))) == 2
