"""`import netbox`, against a stand-in."""

import json

import pytest

from labproof_network.inventory import load
from labproof_network.sources.trees import read_tree
from tests.network.review.office import run
from tests.network.sources.netbox import TOKEN, NetBox, choice, site


@pytest.fixture
def netbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NETBOX_TOKEN", f"{TOKEN}\n")
    with site().serving() as serving:
        yield serving


def imports(netbox, *options, out="out"):
    result = run("import", "netbox", netbox.url, "--out", out, "--json", *options)
    assert TOKEN not in result.output
    return result


def written(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_sub_interface_of_a_sub_interface_brings_no_error(netbox):
    router = netbox.device("pe", "router")
    outer = netbox.port(router, "e0.5", type="virtual", parent=netbox.port(router, "e0"))
    netbox.port(router, "e0.5.6", "10.7.0.1/24", type="virtual", parent=outer)
    assert "pe:e0.5.6: Q-in-Q" in imports(netbox).stdout
    assert run("-i", "out", "validate").exit_code == 0


def test_a_site_becomes_an_inventory_that_works(netbox, tmp_path):
    report = json.loads(imports(netbox).stdout)
    assert (report["devices"], report["cables"], report["addresses"]) == (4, 6, 4)
    assert report["not_understood"][:6] == [
        "edge-hq: Blue-VRF (had 'Blue VRF'): VRFs that get another name",
        "10.0.10.99/24: addresses that are not assigned",
        "cable 3: cables to circuits",
        "edge-hq:wan-0 (had 'wan 0'): interfaces that get another name",
        "edge-hq: Blue-VRF: malformed route distinguishers",
        "cable 4 (2 positions): trunks, which are written as a cable for each position",
    ]
    assert "PP-MDF (had 'PP:MDF'): devices that get another name" in report["not_understood"]
    assert "power cords, beside the cables: 1" in report["notes"]
    assert "the role appliance names no kind, and is taken to be a server" in report["notes"]
    elements = load(read_tree(tmp_path / "out")).elements
    assert {"edge-hq", "edge-branch", "PP-MDF", "appliance-3"} < elements.keys()
    assert elements["edge-hq"].ports["wan-0"].interface.vrf == "Blue-VRF"
    assert [str(cord) for cord in elements["sw-1"].spec.power.inputs] == ["pdu:2"]
    assert run("-i", "out", "validate").exit_code == 0
    assert run("-i", "out", "trace", "appliance-3", "10.0.10.1").exit_code == 0

    imports(netbox, out="again")
    files = written(tmp_path / "out")
    assert files == written(tmp_path / "again")
    assert "Word" not in str(files) and TOKEN not in str(files)


def test_a_filter_takes_one_site(netbox):
    report = json.loads(imports(netbox, "--site", "branch").stdout)
    assert (report["devices"], report["cables"], report["addresses"]) == (1, 0, 1)
    assert "slugs exist" in imports(netbox, "--site", "none").stderr


def test_a_device_must_have_every_tag_and_one_of_the_tenants(netbox):
    netbox.device("a", "router", tags=["x", "y"], tenant="us")
    netbox.device("b", "router", tags=["x"], tenant="them")

    def count(*options):
        return json.loads(imports(netbox, *options).stdout)["devices"]

    assert (count("--tag", "x"), count("--tag", "x", "--tag", "y")) == (2, 1)
    assert (count("--tenant", "us"), count("--tenant", "us", "--tenant", "them")) == (1, 2)
    assert "shows no device" in imports(netbox, "--tag", "y", "--tenant", "them").stderr


def test_what_the_inventory_cannot_say_of_a_device_is_listed(netbox):
    stacked = netbox.device("tor", "switch")
    stacked.update(virtual_chassis={"id": 1, "name": "stack"}, status=choice("offline"))
    vlan = {"id": 9, "vid": 9, "name": "n" * 40}
    netbox.port(stacked, "Cell0", type="lte", mode=choice("access"), untagged_vlan=vlan)
    netbox.part("front-port", stacked, "Through")
    listed = [e for e in json.loads(imports(netbox).stdout)["not_understood"] if e[:3] == "tor"]
    for said in ("virtual chassis", "not active", "type lte", "cut to 32", "front ports"):
        assert sum(said in entry for entry in listed) == 1


def test_a_busy_server_is_asked_again(netbox):
    netbox.failures = [(503, {}), (429, {"Retry-After": "0"})]
    assert json.loads(imports(netbox).stdout)["devices"] == 4


def test_no_link_redirect_or_proxy_leads_to_another_server(netbox, monkeypatch):
    with NetBox().serving() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        netbox.links_to = other.url
        assert json.loads(imports(netbox).stdout)["cables"] == 6
        netbox.failures = [(302, {"Location": f"{other.url}/{TOKEN}/"})]
        assert f"redirects to '{other.url}/<secret>/'" in imports(netbox).stderr
        assert other.requests == []


@pytest.mark.parametrize(
    ("status", "said"), [(403, "set NETBOX_TOKEN"), (404, "front page"), (200, "not a list")]
)
def test_a_refusal_says_why_and_writes_nothing(netbox, tmp_path, status, said):
    netbox.failures = [(status, {})]
    result = imports(netbox)
    assert result.exit_code == 2 and said in result.stderr and not (tmp_path / "out").exists()


def test_a_token_in_the_address_is_refused(netbox):
    netbox.url = netbox.url.replace("//", f"//user:{TOKEN}@")
    assert imports(netbox).exit_code == 2 and netbox.requests == []
