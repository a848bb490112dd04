import json

import pytest
from click.testing import CliRunner

from labproof_cli.main import main
from tests.network.flows.networks import enterprise


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`head` has lost its masquerading, and `alone` its provider."""
    folder, site = tmp_path_factory.mktemp("trace"), enterprise()
    edits = {
        "base": lambda: None,
        "head": lambda: site.remove_rule("hide"),
        "alone": lambda: site.retire("isp", "internet"),
    }
    for name, edit in edits.items():
        edit()
        (folder / name).mkdir()
        (folder / name / "net.yaml").write_text(site.texts()["net.yaml"])
    return folder


def trace(inventory, line, *more):
    return CliRunner().invoke(main, ["-i", str(inventory), "trace", *line.split(), *more])


@pytest.mark.parametrize(
    ("side", "line", "code", "said"),
    [
        ("base", "till erp --port 443", 0, "works, with packets of up to 1400 bytes"),
        ("base", "till erp --port 22", 1, "fails: blocked on fw by rule 60 (branch-no-dc)"),
        ("base", "internet 203.0.113.2 --port 443", 0, "destination becomes 10.1.40.10"),
        ("base", "10.1.10.77 dc:servers", 0, "delivered to the subnet behind core1:users"),
        ("base", "pc1 10.1.20.77", 1, "nobody answers dc:servers for 10.1.20.77"),
        ("head", "pc1 internet", 1, "the reply fails: isp has no route to 10.1.10.11"),
        ("head", "pc1 internet --one-way", 0, "delivered to internet"),
        ("head", "pc1 internet --protocol udp", 0, "a reply would not come back"),
        ("alone", "pc1 192.0.2.9 --one-way", 0, "delivered to the outside behind fw:wan"),
        ("alone", "192.0.2.9 203.0.113.2 --port 443", 0, "delivered to www"),
        ("base", "pc9 erp", 2, "'pc9' is no device and no address"),
        ("base", "pc1:eth7 erp", 2, "has no interface 'eth7'; it has eth0"),
        ("base", "access erp", 2, "'access' has no address"),
        ("base", "pc1 2001:db8::1", 2, "no address family in common"),
        ("base", "192.0.2.9 erp", 2, "no route leads outside"),
        ("base", "pc1 erp --protocol icmp --port 1", 2, "ICMP has no ports"),
    ],
)
def test_what_it_says_and_how_it_exits(folder, side, line, code, said):
    result = trace(folder / side, line)
    assert (result.exit_code, said in result.output) == (code, True), result.output


def test_json_has_every_equal_path_and_the_base_beside_the_head(folder):
    result = trace(folder / "head", "pc1 internet --json", "--from", str(folder / "base"))
    document = json.loads(result.stdout)
    assert (result.exit_code, document["delivered"], document["base"]["delivered"]) == (1, 0, 1)
    assert [[hop["device"] for hop in path["hops"]] for path in document["paths"]] == [
        ["pc1", core, "fw", "isp", "internet"] for core in ("core1", "core2")
    ]
    assert "isp has no route" in document["paths"][0]["reason"]
    assert document["base"]["paths"][0]["hops"][2]["packet"]["source"] == "203.0.113.2"


def test_an_unlisted_machine_sends_nothing_through_a_port_that_is_shut(tmp_path):
    site = enterprise()
    site.set("dc:servers", enabled=False)
    (tmp_path / "net.yaml").write_text(site.texts()["net.yaml"])
    result = trace(tmp_path, "10.1.20.77 pc1 --protocol udp")
    assert result.exit_code == 1
    assert "nothing comes in by dc:servers, which is down" in result.output
