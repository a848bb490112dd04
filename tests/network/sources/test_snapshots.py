"""Folders: cables, hosts, and what `import configs` writes."""

import json

import pytest

from tests.network.review.office import run
from tests.network.sources.networks import EDGE, JUNOS, SECRETS, campus, edited, host, write


def imported(files, tmp_path):
    folder = write(files, tmp_path / "in")
    result = run("import", "configs", folder, "--out", tmp_path / "out", "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def written(tmp_path):
    return {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}


def works(tmp_path, *question):
    result = run("-i", tmp_path / "in", "trace", *question, "--json")
    return json.loads(result.stdout)["delivered"] and result.exit_code == 0


def errors(folder):
    result = run("-i", folder, "validate")
    return result.stdout if result.exit_code else None


def router(name, *lines):
    return {f"configs/{name}": "\n".join(["version 15.2", f"hostname {name}", *lines, ""])}


def test_three_vendors_route_together(tmp_path):
    report = imported(campus(), tmp_path)
    assert (report["devices"], report["cables"], report["addresses"]) == (5, 4, 9)
    assert "inferred from shared subnets" in report["notes"][0]
    assert report["not_understood"] == [
        "configs/core/frr.conf:15: router bgp 65001 > neighbor 10.0.23.1 password <secret>",
        "configs/leaf:14: router bgp 65002 > neighbor CORE password <secret>"
        " (the rest of CORE is #781dfef94bd7)",
    ]
    assert works(tmp_path, "pc", "web", "--port", 80)
    assert not works(tmp_path, "pc", "web", "--port", 22)


def test_an_import_means_what_its_source_does_and_has_no_secret(tmp_path):
    report = imported(campus() | {"configs/fw.conf": JUNOS}, tmp_path)
    assert report["devices"] == 5
    assert any("fw.conf:1: unsupported" in entry for entry in report["not_understood"])
    assert errors(tmp_path / "out") is None
    plan = run("-i", tmp_path / "out", "plan", "--from", tmp_path / "in", "--json")
    assert json.loads(plan.stdout)["changes"] == []
    assert not [secret for secret in SECRETS if secret in f"{written(tmp_path)}{report}"]


def test_a_second_import_replaces_only_the_first(tmp_path):
    imported(campus(), tmp_path)
    first = written(tmp_path)
    imported(campus(), tmp_path)
    assert written(tmp_path) == first
    (tmp_path / "out/tests.yaml").write_text("# mine\n")
    (tmp_path / "in/hosts/pc.json").unlink()
    imported({}, tmp_path)
    assert written(tmp_path).keys() == first.keys() - {"pc.yaml"} | {"tests.yaml"}
    (tmp_path / "out/edge.yaml").write_text("# mine\n")
    result = run("import", "configs", tmp_path / "in", "--out", tmp_path / "out")
    assert result.exit_code == 2 and "edge.yaml was not written by an import" in result.stderr


@pytest.mark.parametrize(
    ("files", "code", "message"),
    [
        ({"README.md": "Hello"}, 2, "holds no configuration"),
        ({"fw.conf": JUNOS}, 1, "no device was imported"),
        ({"edge": EDGE.encode() + b"! caf\xe9\n"}, 2, "edge:25: byte 0xE9 is not UTF-8"),
        (campus() | {"hosts/pc.json": "{\n,"}, 2, "hosts/pc.json:2: this is not JSON"),
        (campus() | {"hosts/pc.json": host("pc", "10.1/24", "")}, 2, "'10.1/24' is not an IP"),
        (campus() | {"layer1_topology.json": "{}"}, 2, "not in Batfish's format"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, files, code, message):
    result = run("import", "configs", write(files, tmp_path / "in"), "--out", tmp_path / "out")
    assert result.exit_code == code and message in result.stderr


def test_devices_that_share_a_hostname_are_named_after_their_files(tmp_path):
    report = imported({"a.cfg": EDGE, "b.cfg": EDGE}, tmp_path)
    assert {"a.yaml", "b.yaml"} < written(tmp_path).keys()
    assert "also configures a device called edge" in report["not_understood"][0]


def test_a_daemon_that_is_switched_off_is_said(tmp_path):
    report = imported(campus() | {"configs/core/daemons": "bgpd=yes\nospfd=no\n"}, tmp_path)
    said = "configs/core/daemons:2: ospfd is not started, but the model runs it"
    assert (report["devices"], report["not_understood"][1]) == (5, said)


def test_hsrp_routers_meet_at_a_stand_in_switch(tmp_path):
    files = {"hosts/pc.json": host("pc", "10.0.0.9/24", "10.0.0.1")}
    for number, priority in ((2, 100), (3, 110)):
        files |= router(
            f"r{number}",
            f"interface Gi0/0\n ip address 10.0.0.{number} 255.255.255.0\n standby ip 10.0.0.1",
            f" standby priority {priority}",
            f"interface Lo0\n ip address 10.9.9.{number} 255.255.255.255",
        )
    assert imported(files, tmp_path)["devices"] == 3
    assert works(tmp_path, "pc", "10.9.9.3") and not works(tmp_path, "pc", "10.9.9.2")
    assert "W101" not in run("-i", tmp_path / "in", "validate").stdout


def test_sub_interfaces_svis_and_lags_are_joined_too(tmp_path):
    files = router(
        "r1",
        "interface Gi0/0\n no ip address",
        "interface Gi0/0.10\n encapsulation dot1Q 10\n ip address 10.0.10.1 255.255.255.0",
        "interface Gi0/0.20\n encapsulation dot1Q 20\n ip address 10.0.20.1 255.255.255.0",
    )
    lag = "interface range Gi0/1-2\n channel-group 1 mode active\ninterface Po1\n no switchport"
    files |= router(
        "s1",
        "ip routing\ninterface Gi0/9\n switchport mode trunk",
        "interface Vlan20\n ip address 10.0.20.2 255.255.255.0",
        f"{lag}\n ip address 10.0.30.1 255.255.255.0\nip route 0.0.0.0 0.0.0.0 10.0.20.1",
    )
    files |= router("r2", lag, " ip address 10.0.30.2 255.255.255.0")
    files["hosts/pc.json"] = host("pc", "10.0.10.9/24", "10.0.10.1")
    [entry] = imported(files, tmp_path)["not_understood"]
    assert "GigabitEthernet0/9 > mode trunk" in entry and "its cable is not known" in entry
    assert errors(tmp_path / "in") is None
    assert works(tmp_path, "pc", "10.0.20.2") and works(tmp_path, "s1", "10.0.30.2")


def test_given_cables_carry_vlans_and_are_counted_once(tmp_path):
    def edge(*ends):
        nodes = [{"hostname": end[:2].upper(), "interfaceName": end[3:]} for end in ends]
        return dict(zip(("node1", "node2"), nodes, strict=True))

    edges = [edge("s1:Gi0/1", "s2:Gi0/1"), edge("s2:Gi0/1", "s1:Gi0/1"), edge("s1:Gi0/2", "xx:e0")]
    files = {"batfish/layer1_topology.json": json.dumps({"edges": edges})}
    for n in (1, 2):
        svis = (f"interface Vlan{v}\n ip address 10.0.{v}.{n} 255.255.255.0" for v in (10, 20))
        trunk = "interface Gi0/1\n switchport mode trunk\n switchport trunk allowed vlan 10"
        files |= router(f"s{n}", trunk, *svis)
    report = imported(files, tmp_path)
    assert (report["cables"], report["notes"]) == (1, [])
    assert "to XX:e0 is left out" in report["not_understood"][0]
    assert works(tmp_path, "s1", "10.0.10.2") and not works(tmp_path, "s1", "10.0.20.2")


def test_a_cable_may_end_at_a_host(tmp_path):
    ends = {"node1": ("edge", "Gi0/1"), "node2": ("pc", "eth0")}
    edge = {key: {"hostname": name, "interfaceName": port} for key, (name, port) in ends.items()}
    report = imported(campus() | {"layer1_topology.json": json.dumps({"edges": [edge]})}, tmp_path)
    assert not [line for line in report["not_understood"] if "is left out" in line]
    assert report["notes"][0].endswith("as no file gives them: 3")


def test_a_host_filters_by_its_iptables_file(tmp_path):
    rules = (
        "*filter\n:INPUT DROP [0:0]\n-A INPUT -i lo -j ACCEPT\n"
        "-A INPUT -s 10.1.0.0/24 -p tcp -m tcp --dport 80 -j ACCEPT\n"
        "-A INPUT -m recent --set -j ACCEPT\nCOMMIT\n"
    )
    files = edited(campus(), "hosts/web.json", '"web",', '"web", "iptablesFile": "iptables/web",')
    report = imported(files | {"iptables/web": rules}, tmp_path)
    assert report["not_understood"][-1].startswith("iptables/web:5: *filter > -A INPUT -m recent")
    assert works(tmp_path, "pc", "web", "--port", 80) and not works(tmp_path, "pc", "web")


def test_files_that_are_passed_over_are_named(tmp_path):
    files = campus() | {"configs/old.bak": "hostname old", "notes.txt": "Dear reader"}
    result = run("import", "configs", write(files, tmp_path / "net"), "--out", tmp_path / "out")
    assert "files passed over as no configurations: configs/old.bak, notes.txt\n" in result.stdout


@pytest.mark.parametrize("data", [b"\0\0".join([b"!\n", EDGE.encode()]), EDGE.encode("utf-32")])
def test_a_configuration_with_nuls_is_not_taken_for_a_binary_file(tmp_path, data):
    files = {"a.cfg": "version 15.2\n", "edge.log": data, "image.bin": b"\x7fELF\0\0\xff"}
    assert imported(files, tmp_path)["devices"] == 2


def test_a_hosts_new_name_and_its_empty_rules_are_said(tmp_path):
    web = host("wéb", "10.2.0.10/24", "10.2.0.1", '"iptablesFile": "iptables/web",')
    files = campus() | {"hosts/web.json": web, "iptables/web": ""}
    assert imported(files, tmp_path)["not_understood"][-2:] == [
        "iptables/web:1: the file is empty, so all is taken to be accepted",
        "hosts/web.json:2: hostname 'wéb' (the device is called web)",
    ]
