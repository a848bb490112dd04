"""The JSON Schema and the field reference."""

import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from labproof_network.inventory.reference.__main__ import generated
from labproof_network.inventory.reference.json_schema import SHORT_FORMS, json_schema
from labproof_network.inventory.reference.sentences import sentences
from labproof_network.inventory.schema.formats import LABPROOF, is_v1
from labproof_network.inventory.schema.reading import Record, fields_of
from tests.network.rules.cases import CASES

from .builder import access, cable, device, document, inventory_of, port
from .test_v1 import EVERY_KEY, ONLY_IN_V1, neighbor, router, v1

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := json_schema())
    return Draft202012Validator(schema)


def records(base=Record):
    for record in base.__subclasses__():
        yield record
        yield from records(record)


def test_the_files_in_docs_are_current():
    for name, text in generated().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "run: make docs"


def test_no_sentence_outlives_its_key():
    keys = {r.__name__: {"_", "from", "range", *r.__struct_encode_fields__} for r in records()}
    keys["*"] = set().union(*keys.values())
    assert [(n, k) for n, own in sentences().items() for k in own if k not in keys[n]] == []


def test_every_short_form_is_known():
    assert set(SHORT_FORMS) == {r for r in records() if r.longhand is not Record.longhand}


def test_the_example_has_every_added_key():
    fields = (field for record in records() for field in fields_of(record, LABPROOF))
    added = {field.encode_name for field in fields if is_v1(field.type)}
    assert added - set(re.findall(r"(\w+):", EVERY_KEY)) == set()


def test_the_manuals_examples_load():
    blocks = re.findall(r"```yaml\n(apiVersion.*?)```", (DOCS / "inventory.md").read_text(), re.S)
    assert [inventory_of(files={"a.yaml": block}).errors for block in blocks] == [[], []]


def test_the_schema_takes_what_loads(validator):
    documents = [
        *yaml.safe_load_all(EVERY_KEY),
        *(written for case in CASES for written in case.build(case.broken)),
        document("template", "t", interfaces=[{"range": "e[1-4]", "type": "ethernet"}]),
        document("switch", "s", from_="t", interfaces=[{"name": "e1", "vlan": {"access_vlan": 2}}]),
        device("größe", port("e")),
    ]
    for written in documents:
        validator.validate(written)


@pytest.mark.parametrize("written", ONLY_IN_V1)
def test_the_schema_tells_the_formats_apart(validator, written):
    assert (validator.is_valid(written), validator.is_valid(v1(written))) == (False, True)


@pytest.mark.parametrize(
    "written",
    [
        router() | {"apiVersion": "labproof/v2"},
        router() | {"kind": "rooter"},
        {key: value for key, value in router().items() if key != "spec"},
        device("two words", port("e")),
        device("none"),
        router({"name": "e"}),
        router({"type": "ethernet"}),
        router(port("e", mtu=1)),
        router(port("e", mac="00:11")),
        router(port("e", vlan=access(4095))),
        router(port("e", ipv4=["10.0.0.1"])),
        router(port("e", ipv4={"gateway": "::1"})),
        router(vrfs=[{"name": "red"}]),
        cable("a:e", "b"),
        v1(router(route_map=[])),
        v1(neighbor(remote_asn="outside")),
        v1(neighbor(ipv4={"allowas_in": True})),
        v1(router(access_lists=[{"name": "a", "entries": [{"action": "accept"}]}])),
        document("template", "t", routes=[{"via": "10.0.0.1"}]),
    ],
)
def test_the_schema_refuses_what_the_loader_does(validator, written):
    assert not validator.is_valid(written)
    user = [device("d", port("e"), from_="t")] * (written["kind"] == "template")
    assert inventory_of(written, *user).errors
