"""Small networks, as their devices would print them."""

from textwrap import dedent

from labproof_network.sources.configs.device import read_configuration
from labproof_network.sources.drafts import Imported, bare
from labproof_network.sources.output import loaded

EDGE = """\
version 15.2
hostname edge
enable secret 5 $1$abcd$EnableHash
username admin privilege 15 password 0 AdminWord
snmp-server community SnmpWord RO
banner motd ^C
interface Decoy0
^C
interface Loopback0
 ip address 10.255.0.1 255.255.255.255
interface GigabitEthernet0/0
 ip address 10.0.12.1 255.255.255.252
interface GigabitEthernet0/1
 ip address 10.1.0.1 255.255.255.0
 ip access-group USERS in
router ospf 1
 passive-interface Gi0/1
 network 10.0.0.0 0.255.255.255 area 0
ip access-list extended USERS
 permit icmp any any
 permit tcp 10.1.0.0 0.0.0.255 any eq www
line vty 0 4
 password VtyWord
end
"""
CORE = """\
frr version 8.4
frr defaults traditional
hostname core
password FrrWord
interface eth0
 ip address 10.0.12.2/30
interface eth1
 ip address 10.0.23.0/31
router ospf
 network 10.0.12.0/30 area 0
 redistribute bgp
router bgp 65001
 no bgp ebgp-requires-policy
 neighbor 10.0.23.1 remote-as 65002
 neighbor 10.0.23.1 password SessionWord
 address-family ipv4 unicast
  redistribute ospf
 exit-address-family
"""
LEAF = """\
! device: leaf (vEOS, EOS-4.30)
hostname leaf
vlan 20
interface Ethernet1
   no switchport
   ip address 10.0.23.1/31
interface Ethernet2
   no switchport
   ip address 10.2.0.1/24
ip routing
router bgp 65002
   neighbor CORE peer group
   neighbor CORE remote-as 65001
   neighbor CORE password 7 SessionWord
   neighbor 10.0.23.0 peer group CORE
   network 10.2.0.0/24
end
"""
JUNOS = """\
system {
    host-name fw;
    root-authentication { encrypted-password "JunosWord"; }
}
"""
SECRETS = ("EnableHash", "AdminWord", "SnmpWord", "VtyWord", "FrrWord", "SessionWord", "JunosWord")


def host(name, prefix, gateway, more=""):
    interface = f'{{"name": "eth0", "prefix": "{prefix}", "gateway": "{gateway}"}}'
    return f'{{\n"hostname": "{name}",{more}\n"hostInterfaces": {{"eth0": {interface}}}\n}}\n'


def campus():
    return {
        "configs/edge.cfg": EDGE,
        "configs/core/frr.conf": CORE,
        "configs/leaf": LEAF,
        "hosts/pc.json": host("pc", "10.1.0.10/24", "10.1.0.1"),
        "hosts/web.json": host("web", "10.2.0.10/24", "10.2.0.1"),
    }


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


def write(files, folder):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def spec_of(platform, text):
    """Having checked that it loads."""
    draft = read_configuration("r1.cfg", dedent(text), platform)
    loaded(Imported([draft]))
    return bare(draft.spec)


def named(entries):
    return {entry["name"]: entry for entry in entries}


def listed(spec):
    return spec["configuration"]["not_understood"]


def line_with(text, part):
    return next(n for n, line in enumerate(text.split("\n"), 1) if part in line)
