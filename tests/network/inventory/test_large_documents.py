"""One document of millions of values is read, or refused, in little memory."""

import subprocess
import sys

import pytest

from labproof.formats import yaml
from labproof_network.inventory import load, yaml_stream
from labproof_network.inventory.trees import memory_tree

SWITCH = "apiVersion: netviz.dev/v1alpha1\nkind: switch\nmetadata: {name: big}\n"
KEYS = ", ".join(f"k{n}: 1" for n in range(3000))


def loaded(text):
    return load(memory_tree({"net.yaml": text}))


@pytest.mark.parametrize(
    "rest",
    [
        "spec: {interfaces: [" + "a, " * 3000 + "]}",
        "spec: {interfaces: [" + "{name: a, type: ethernet, vlan: {a: 1, b: 2}}, " * 3000 + "]}",
        "spec: {" + KEYS + "}",
        KEYS.replace(", ", "\n"),
    ],
    ids=["a list", "nested", "keys", "envelope"],
)
def test_the_mistakes_of_a_document_are_cut_short_and_say_so(rest):
    errors = loaded(SWITCH + rest).errors
    assert 1000 <= len(errors) < 1010
    assert sum(e.problem.count("what follows this one is not checked") for e in errors) == 1


def test_a_lean_reading_gives_the_same_values(monkeypatch):
    monkeypatch.setattr(yaml, "MAX_ALIASED_VALUES", 4)
    text = "a: &a {x: 1}\nb: {<<: [*a, {y: [1, 2, 3, 4, 5], z: 2}], w: [1, 2, 3, 4, 5]}"
    [whole], [lean] = (yaml.load_documents(text, "", lean=each) for each in (False, True))
    assert lean.data == whole.data and lean.data["b"].keys() == set("xyzw")
    assert lean.locate(("b", "w", 4)) == lean.locate(()) != whole.locate(("b", "w", 4))


def test_a_document_too_large_for_positions_costs_its_neighbours_none(monkeypatch):
    monkeypatch.setattr(yaml_stream, "_MOST_LOCATED_BYTES", 10_000)
    large, small = (SWITCH + "spec: {interfaces: [" + "a, " * n + "]}\n" for n in (200, 1))
    inventory = loaded("---\n".join([large, small, large]))
    lines = {(e.place.document, inventory.position(e.place)) for e in inventory.errors}
    assert lines == {(0, None), (1, (9, 21)), (2, None)}


def test_the_quick_reader_leaves_a_small_address_space_to_the_inventory():
    script = "import labproof_network.inventory; bytes(700_000_000)"
    capped = ["sh", "-c", 'ulimit -v 1500000 && exec "$0" -c "$1"', sys.executable, script]
    assert subprocess.run(capped, capture_output=True, text=True).stderr == ""
