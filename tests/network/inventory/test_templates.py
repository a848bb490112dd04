import json

import pytest

from labproof.errors import InputError
from labproof_network.inventory import ParseCache, load, loader, memory_tree, ranges
from tests.network.inventory.builder import (
    device,
    document,
    findings_of,
    inventory_of,
    port,
    text_of,
)
from tests.support.cli import labproof

TEMPLATE = """\
apiVersion: netviz.dev/v1alpha1
kind: template
metadata: {name: base}
spec:
  vendor: Acme
  vlans: [{id: 10}]
  interfaces:
    - range: p[1-2]
      type: ethernet
      vlan: {mode: access, access_vlan: 20}
"""


def ranged(pattern, **fields):
    return {"range": pattern, "type": "ethernet", **fields}


def template(name, **spec):
    return document("template", name, **spec)


def heir(name="sw", from_="base", **spec):
    return document("switch", name, from_=from_, **spec)


def with_template(*documents, text=TEMPLATE):
    return {"templates/base.yaml": text, "site/sw.yaml": text_of(*documents)}


def test_a_range_counts_like_an_odometer_and_keeps_its_padding():
    entry = ranged("ge-[0-1]/[09-10]", description="{{{0}}} {} %d 5%% 5%")
    interfaces = inventory_of(device("sw", entry)).elements["sw"].spec.interfaces
    assert [i.name for i in interfaces] == ["ge-0/09", "ge-0/10", "ge-1/09", "ge-1/10"]
    assert interfaces[2].description == "{1} 09 09 5% 5%"


@pytest.mark.parametrize(
    ("alias", "entries"),
    [
        ("NV-R001", [ranged("e[1-2]", name="e")]),
        ("NV-R002", [ranged("e[2-1]")]),
        ("NV-R002", [ranged("e[1-2]]")]),
        ("NV-R002", [ranged("e")]),
        ("NV-R003", [ranged("e[1-99999999999]")]),
        ("NV-R003", [ranged("e[1-4000]"), ranged("f[1-97]")]),
        ("NV-R003", [ranged("e[1-4000]", description="x" * 2000)]),
        ("NV-R004", [port("e2"), ranged("e[1-2]")]),
        ("NV-R005", [ranged("e[1-2]", description="{1}")]),
        (None, [ranged("e[1-48]", mtu=1)]),
    ],
)
def test_a_bad_range_is_one_error(alias, entries):
    assert [error.alias for error in inventory_of(device("sw", *entries)).errors] == [alias]


def test_mappings_merge_interfaces_merge_by_name_and_other_lists_are_replaced():
    own = [port("extra"), {"name": "p2", "vlan": {"access_vlan": 30}}]
    files = with_template(heir(vlans=[{"id": 30}], interfaces=own))
    spec = inventory_of(files=files).elements["site/sw"].spec
    assert spec.vendor == "Acme"
    assert [vlan.id for vlan in spec.vlans] == [30]
    assert [(i.name, i.vlan and i.vlan.access_vlan) for i in spec.interfaces] == [
        ("p1", 20),
        ("p2", 30),
        ("extra", None),
    ]


def test_a_finding_stands_on_the_line_that_has_to_change():
    files = with_template(heir(interfaces=[{"name": "p2", "vlan": {"access_vlan": 30}}]))
    inventory = inventory_of(files=files)
    found = [f for f in findings_of(files=files) if f.rule == "W113"]
    assert [(f.pointer, f.place.file, inventory.position(f.place).line) for f in found] == [
        ("/spec/interfaces/0/vlan", "templates/base.yaml", 10),
        ("/spec/interfaces/1/vlan", "site/sw.yaml", 10),
    ]


def test_a_bad_inherited_value_is_reported_in_the_template_and_names_the_heir():
    inventory = inventory_of(files=with_template(heir(), text=TEMPLATE.replace("20}", "5000}")))
    [error] = inventory.errors
    assert (error.place.file, inventory.position(error.place)) == ("templates/base.yaml", (10, 41))
    assert "inherited by 'site/sw'" in error.message


def test_templates_inherit_from_templates():
    files = with_template(template("mid", from_="base", model="M"), heir(from_="mid"))
    spec = inventory_of(files=files).elements["site/sw"].spec
    assert (spec.vendor, spec.model, len(spec.interfaces)) == ("Acme", "M", 2)


@pytest.mark.parametrize(
    ("aliases", "documents"),
    [
        (["NV-M001"], [heir()]),
        (["NV-M002"], [template("t"), template("t")]),
        (["NV-M003", "NV-M004"], [template("base", from_="base"), heir()]),
        (["NV-M005", "NV-M004"], [template("base", colour="red"), heir()]),
        (["NV-R002", "NV-M004"], [template("base", interfaces=[ranged("e")]), heir()]),
        (["NV-M006"], [document("user", "u", from_="base")]),
    ],
)
def test_a_template_that_cannot_be_used(aliases, documents):
    assert [error.alias for error in inventory_of(*documents).errors] == aliases


def test_ranges_are_counted_before_any_is_expanded(monkeypatch):
    monkeypatch.delattr(ranges, "expand")
    wide = [{"range": "e[1-4000]", "type": "ethernet"}]
    switches = (document("switch", f"sw{n}", interfaces=wide) for n in range(251))
    [error] = inventory_of(*switches).errors
    assert error.place.document == 250 and "limit of 1,000,000 ports" in error.message


def test_templates_that_would_multiply_past_the_limit_are_not_merged(monkeypatch):
    monkeypatch.setattr(loader, "MAX_PORTS", 7)
    inventory = inventory_of(files=with_template(*(heir(f"sw{n}") for n in range(5))))
    [error] = inventory.errors
    assert (error.place.document, len(inventory.elements)) == (3, 0)
    assert "limit of 7 ports" in error.message


def test_validate_says_where_the_limit_is_passed(tmp_path):
    wide = [ranged("e[1-4000]")]
    switches = (document("switch", f"sw{n}", interfaces=wide) for n in range(251))
    (tmp_path / "net.yaml").write_text(text_of(*switches))
    result = labproof("-i", tmp_path, "validate")
    assert (result.returncode, result.stderr) == (1, "")
    assert "net.yaml#250:" in result.stdout and "limit of 1,000,000 ports" in result.stdout


def test_a_lack_of_memory_is_refused_and_is_no_finding(monkeypatch):
    monkeypatch.setattr(ranges, "expand", lambda _: bytes(2**60))
    with pytest.raises(InputError, match=r"memory ran out.*limit of 1,000,000 ports"):
        inventory_of(document("switch", "sw", interfaces=[ranged("e[1-2]")]))


def test_a_templates_ports_and_a_devices_own_add_up_unless_they_share_names(monkeypatch):
    monkeypatch.setattr(loader, "MAX_PORTS", 6)

    def loaded(own):
        heirs = (heir(f"sw{n}", interfaces=[ranged(own)]) for n in range(2))
        return inventory_of(template("base", interfaces=[ranged("e[1-2]")]), *heirs)

    assert loaded("e[1-2]").errors == []
    refused = loaded("f[1-2]")
    assert "limit of 6 ports" in refused.errors[0].message and not refused.elements


def test_files_past_the_limit_are_not_parsed(monkeypatch):
    monkeypatch.setattr(loader, "MAX_PORTS", 2)
    tree = memory_tree({f"{n}.yaml": json.dumps(device(f"sw{n}", port("e"))) for n in range(4)})
    [error] = load(tree, cache := ParseCache()).errors
    assert error.place.file == "2.yaml" and "limit of 2 ports" in error.message
    assert tree.ids["3.yaml"] not in cache


def test_patch_panels_are_counted_before_any_is_built():
    panels = (document("patchpanel", f"p{n}", ports=1024) for n in range(500))
    inventory = inventory_of(*panels)
    [error] = inventory.errors
    assert (error.place.document, len(inventory.elements)) == (488, 0)
    assert "limit of 1,000,000 ports" in error.message


def test_a_cached_device_follows_its_template():
    cache = ParseCache()

    def spec(text):
        return load(memory_tree(with_template(heir(), text=text)), cache).elements["site/sw"].spec

    assert spec(TEMPLATE) is spec(TEMPLATE)
    assert spec(TEMPLATE.replace("Acme", "Other")).vendor == "Other"
    assert spec(TEMPLATE).vendor == "Acme"
