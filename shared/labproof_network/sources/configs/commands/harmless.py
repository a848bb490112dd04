"""Commands that are known not to affect traffic: management, logging, timers and counters."""

from ..grammar import GLOBAL, HARMLESS, INTERFACE, Mode

# A terminal line's or an API's access list is left out here, since it does filter traffic.
_MANAGEMENT = Mode()
_MANAGEMENT.harmless(
    "exec-timeout|exec|privilege|logging|stopbits|login|password|length|width|history",
    "session-timeout|authorization|accounting|escape-character|speed|flowcontrol|modem|rotary",
    "activation-character|protocol|idle-timeout|timeout|authentication|provider",
    "transport (?:output|preferred|grpc)",
)
_MANAGEMENT.harmless_as_written("no shutdown", "transport input (?:.+ )?(?:ssh|all)(?: .+)?")
_MANAGEMENT.harmless("vrf", opens=_MANAGEMENT)
GLOBAL.harmless("line", "management (?:api|ssh|console|telnet|security)", opens=_MANAGEMENT)

# Control-plane policing is not harmless, so only the empty section is.
GLOBAL.harmless("control-plane", "system control-plane", opens=Mode())

GLOBAL.harmless(
    "aaa group|archive|call-home|redundancy|daemon TerminAttr|role|tacacs server|radius server",
    "crypto pki|flow (?:record|exporter|monitor)|transceiver type|telemetry|parser view",
    opens=HARMLESS,
)
GLOBAL.harmless(
    "aaa (?!(?:authentication|authorization) (?:dot1x|network|ppp))[a-z-]+",
    "username|enable|password|secret|security passwords|login|privilege|tacacs-server",
    "radius-server|snmp-server|snmp|agentx|rmon|logging|log|debug|ntp|clock|sflow|alias|prompt",
    "terminal|boot|boot-start-marker|boot-end-marker|diagnostic|memory|memory-size",
    "scheduler|exception|mmi|cdp|lldp|file prompt|domainname",
    "dns domain|netconf-yang|restconf|multilink bundle-name|subscriber templating",
    "banner motd (?:default|file|line)|banner [a-z]+$|vlan internal",
    "service (?:timestamps|password-encryption|pad|config|call-home|compress-config)",
    "service (?:tcp-keepalives-(?:in|out)|sequence-numbers|integrated-vtysh-config|advanced-vty)",
    "platform (?:console|punt-keepalive|qfp)|spanning-tree extend|errdisable recovery",
    "license(?! boot)|queue-monitor|event-monitor|ip (?:http|tcp)(?! access-class| intercept)",
    "ip (?:domain|domain-name|domain-lookup|name-server|host|ssh|scp|ftp|tftp|finger|bootp)",
    "ip (?:cef|icmp rate-limit|forward-protocol nd|bgp-community|tacacs|radius|flow-export)",
    "ip source-route|ipv6 (?:cef|ioam)",
)
GLOBAL.harmless_as_written(
    "configure(?: terminal)?|conf t|write(?: mem[a-z]*| terminal| file| integrated)?",
    "ip (?:classless|subnet-zero)|switch [0-9]+ provision .+",
    "service routing protocols model multi-agent|transceiver qsfp default-mode 4x10G",
)

INTERFACE.harmless(
    "(?:duplex|speed) auto$|cdp|lldp|logging|snmp|mop",
    "load-interval|sflow|link-detect|hold-queue|serial restart-delay|lacp (?:rate|timer)",
    "spanning-tree link-type|switchport nonegotiate",
    "ip (?:redirects|route-cache|mroute-cache|flow|accounting)|ipv6 (?:redirects|nd ra-interval)",
)
INTERFACE.harmless_as_written(
    "negotiation auto|media-type auto-select|switchport trunk encapsulation dot1q",
    "(?:no )?spanning-tree portfast(?: edge)?|no ip directed-broadcast",
)
# Only IOS has proxy ARP on by default, and a neighbour may depend on it.
INTERFACE.command("no ip proxy-arp", "eos", "frr")(lambda at: None)
