import json

import pytest
from click.testing import CliRunner

from labproof_cli.main import main
from tests.network.inventory.builder import text_of
from tests.network.routing.lab import Lab
from tests.network.routing.test_bgp_routes import dispute_wheel


@pytest.fixture
def routes(tmp_path):
    def run(lab, *arguments):
        (tmp_path / "net.yaml").write_text(text_of(*lab.documents()))
        return CliRunner().invoke(main, ["-i", str(tmp_path), "routes", *arguments])

    return run


@pytest.fixture
def lab():
    lab = Lab("leaf spine")
    lab.link("leaf", "spine")
    lab.peer("leaf-spine")
    lab.spec("leaf")["vrfs"] = [{"name": "red"}]
    lab.static("leaf", "::/0", blackhole=True, vrf="red")
    return lab


def test_json_has_one_entry_a_prefix(routes, lab):
    entries = json.loads(routes(lab, "leaf", "--json").stdout)
    assert [(each["prefix"], each["protocol"], each["via"]) for each in entries] == [
        ("10.0.1.0/24", "connected", []),
        ("10.255.0.1/32", "connected", []),
        ("10.255.0.2/32", "bgp", ["10.0.1.2"]),
    ]
    [entry] = json.loads(routes(lab, "leaf", "--vrf", "red", "--json").stdout)
    assert (entry["prefix"], entry["protocol"], entry["blackhole"]) == ("::/0", "static", True)


def test_text_names_who_answers_and_why_a_neighbour_is_down(routes, lab):
    assert "10.255.0.2/32  bgp        20/0             10.0.1.2 on spine (spine)\n" in (
        routes(lab, "leaf").stdout
    )
    lab.bgp("spine", 65009)
    result = routes(lab, "leaf")
    assert result.exit_code == 0
    assert result.stdout.endswith(
        "\nBGP neighbour 10.0.1.2 is down: leaf expects AS 65002, but spine is in AS 65009\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["laef"], "no device is named 'laef'; did you mean 'leaf'?"),
        (["leaf-spine-spine-leaf"], "is not a device"),
        (["leaf", "--vrf", "blue"], "leaf has no VRF 'blue'; it has red"),
        (["spine", "--netns", "x"], "spine has no netns 'x'; it has none"),
        (["leaf", "--table", "t"], "leaf has no table 't'"),
    ],
)
def test_an_unknown_name_is_an_error(routes, lab, arguments, message):
    result = routes(lab, *arguments)
    assert result.exit_code > 1
    assert message in result.stderr


def test_routing_that_does_not_converge_is_no_success(routes):
    result = routes(dispute_wheel(), "a", "--json")
    assert result.exit_code == 1
    assert "routing does not converge" in result.stderr
