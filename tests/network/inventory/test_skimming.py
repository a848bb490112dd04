"""Skimming to one value of a long document finds what reading all of it finds."""

from pathlib import Path

from labproof.formats.yaml import load_documents, skim_to


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths(inner, (*path, step))


def test_every_value_of_a_document_is_found_where_it_is():
    text = (Path(__file__).parent / "every_v1_key.yaml").read_text()
    document = next(load_documents(text, ""))
    for path in paths(document.data):
        assert skim_to(text, path) == document.locate(path), path


def test_a_way_that_is_not_plain_is_left_to_the_careful_reader():
    text = "a: &x {b: c, c: 1}\nd: *x\ne: {<<: *x}\n"
    assert skim_to(text, ("a", "c")) == (1, 17)
    for path in (("d",), ("d", "b"), ("e", "b"), ("z",), ("a", "b", 0)):
        assert skim_to(text, path) is None
