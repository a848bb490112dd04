import pytest

from labproof.errors import SourceError
from labproof.formats.yaml import load_document, load_documents


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((word, word) for word in ("off", "yes", "010", "10:20:30:40:50:59", "2020-01-01", "1e3")),
        *(("true", True), ("~", None), ("-7", -7), ("0x1F", 31), ("1_000", 1000), ("1.5", 1.5)),
        *(("'7'", "7"), ("!!str 7", "7"), ("!!int '7'", 7), ("!!null ''", None)),
    ],
)
def test_a_scalar_means_what_it_looks_like(written, value):
    assert repr(load_document(f"k: {written}", "f").data) == repr({"k": value})


def test_a_value_and_its_key_have_positions_and_a_spelling():
    document = load_document("a:\n  - b: 1.10\n", "f")
    assert document.locate(["a", 0, "b"]) == (2, 8)
    assert document.locate(["a", 0, "b"], key=True) == (2, 5)
    assert document.locate(["a", 0, "missing"]) == (2, 5)
    assert document.spelling(["a", 0, "b"]) == "1.10"


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\n"
    assert load_document(text, "f").data["c"] == {"x": 3, "y": 1, "z": 2}


def test_a_later_part_of_a_file_keeps_its_line_numbers():
    [document] = load_documents("a: 1", "f", lines_before=10)
    assert document.locate(["a"]) == (11, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f: the file is empty"),
        ("a: 1\n---\nb: 2", "f:3: a second YAML document"),
        ("a: 1\na: 2", "f:2: the key 'a' is repeated"),
        ("a:\n\tb: 1", "f:2: this line is indented with a tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 2", "f:2: a merge conflict"),
        ("a:\xa01\nb: 2", "f:2: this line or the one above has a no-break space"),
        ("a: *x", "f:1: *x names no earlier anchor"),
        ("a: &x [*x]", "f:1: *x names no earlier anchor"),
        ("a: {{x}}", "f:1: a key must be text"),
        ("a: !!python/object:os.system x", "f:1: the tag"),
        ("<<: 1", "f:1: << merges only mappings"),
        ("[" * 1000, "f:1: values are nested more than 64 deep"),
    ],
)
def test_a_problem_is_explained_with_its_line(text, message):
    with pytest.raises(SourceError) as raised:
        load_document(text, "f")
    assert str(raised.value).startswith(message)
