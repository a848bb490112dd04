"""Secrets in abbreviated commands, scripts, URLs and descriptions."""

import pytest

from tests.network.sources.networks import spec_of


@pytest.mark.parametrize("platform", ["ios", "eos", "frr"])
@pytest.mark.parametrize(
    "text",
    [
        "ena sec Hidden",
        "usern bob priv 15 sec Hidden",
        "snmp-ser host 10.0.0.1 Hidden",
        "router bgp 1\n nei 10.0.0.1 passw Hidden",
        "interface eth0\n ip ospf authentication-k Hidden",
        "cellular 0 lte profile create 1 apn chap bob Hidden",
        "event-handler X\n action bash snmpwalk -v2c -c Hidden h",
        "kron policy-list B\n cli copy run scp://u:a/Hidden@h/x",
        "ip ddns update method D\n add http://h/update?u=a&p=Hidden",
        "interface eth0\n description PPPoE bob pass: Hidden",
        "interface eth0\n description wifi_password=Hidden",
        "interface eth0\n description https://bob:Hidden@portal",
        "vlan 5\n name psk=Hidden",
    ],
)
def test_it_is_cut(platform, text):
    assert "Hidden" not in str(spec_of(platform, text))
