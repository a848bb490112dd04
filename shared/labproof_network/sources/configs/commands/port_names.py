"""The names that IOS and EOS give to ports and ICMP messages."""

# fmt: off
_PORTS = {
    "echo": 7, "discard": 9, "daytime": 13, "chargen": 19, "ftp-data": 20, "ftp": 21, "ssh": 22,
    "telnet": 23, "smtp": 25, "time": 37, "nameserver": 42, "whois": 43, "tacacs": 49,
    "domain": 53, "bootps": 67, "bootpc": 68, "tftp": 69, "gopher": 70, "finger": 79, "www": 80,
    "http": 80, "kerberos": 88, "hostname": 101, "pop2": 109, "pop3": 110, "sunrpc": 111,
    "ident": 113, "nntp": 119, "ntp": 123, "msrpc": 135, "netbios-ns": 137, "netbios-dgm": 138,
    "netbios-ss": 139, "netbios-ssn": 139, "imap": 143, "snmp": 161, "snmptrap": 162, "xdmcp": 177,
    "bgp": 179, "irc": 194, "dnsix": 195, "ldap": 389, "mobile-ip": 434, "https": 443,
    "microsoft-ds": 445, "pim-auto-rp": 496, "isakmp": 500, "biff": 512, "exec": 512, "login": 513,
    "who": 513, "cmd": 514, "syslog": 514, "lpd": 515, "talk": 517, "rip": 520, "ripng": 521,
    "uucp": 540, "klogin": 543, "kshell": 544, "rtsp": 554, "submission": 587, "ldaps": 636,
    "ldp": 646, "radius": 1812, "radius-acct": 1813, "nfs": 2049, "bfd": 3784, "bfd-echo": 3785,
    "mlag": 4432, "non500-isakmp": 4500,
}
ICMP_TYPES: dict[str, tuple[int, ...]] = {
    "echo-reply": (0,), "unreachable": (3,), "net-unreachable": (3, 0), "host-unreachable": (3, 1),
    "protocol-unreachable": (3, 2), "port-unreachable": (3, 3), "packet-too-big": (3, 4),
    "administratively-prohibited": (3, 13), "source-quench": (4,), "redirect": (5,), "echo": (8,),
    "router-advertisement": (9,), "router-solicitation": (10,), "time-exceeded": (11,),
    "ttl-exceeded": (11, 0), "parameter-problem": (12,), "timestamp-request": (13,),
    "timestamp-reply": (14,), "mask-request": (17,), "mask-reply": (18,), "traceroute": (30,),
}
ICMPV6_TYPES: dict[str, tuple[int, ...]] = {
    "unreachable": (1,), "packet-too-big": (2,), "time-exceeded": (3,), "parameter-problem": (4,),
    "echo-request": (128,), "echo-reply": (129,), "router-solicitation": (133,),
    "router-advertisement": (134,), "nd-ns": (135,), "nd-na": (136,), "redirect": (137,),
}
# fmt: on


def port_number(word: str) -> int | None:
    return int(word) if word.isdigit() else _PORTS.get(word)
