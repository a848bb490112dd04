"""Commands that are known not to affect traffic: management, logging, timers and counters."""

from ..grammar import GLOBAL, HARMLESS, INTERFACE, Mode

# A terminal line's or an API's access list is left out here, since it does filter traffic.
_MANAGEMENT = Mode()
_MANAGEMENT.harmless(
    "exec-timeout|exec|privilege|logging|stopbits|login|password|transport|length|width|history",
    "session-timeout|authorization|accounting|escape-character|speed|flowcontrol|modem|rotary",
    "activation-character|shutdown|protocol|idle-timeout|timeout|authentication|provider",
)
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
    "terminal|boot|boot-start-marker|boot-end-marker|license|diagnostic|memory|memory-size",
    "scheduler|exception|mmi|cdp|lldp|file prompt|configure(?: terminal)?|conf t|write|domainname",
    "dns domain|netconf-yang|restconf|multilink bundle-name|subscriber templating",
    "banner motd (?:default|file|line)|banner [a-z]+$|vlan internal|switch [0-9]+ provision",
    "service (?:timestamps|password-encryption|pad|config|call-home|compress-config)",
    "service (?:tcp-keepalives-(?:in|out)|sequence-numbers|integrated-vtysh-config|advanced-vty)",
    "service (?:routing protocols model|unsupported-transceiver)",
    "transceiver qsfp default-mode 4x10G",
    "platform (?:console|punt-keepalive|qfp)|spanning-tree extend|errdisable recovery",
    "spanning-tree (?:mst|vlan|vlan-id) [0-9,-]+ priority|queue-monitor|event-monitor",
    "ip (?:domain|domain-name|domain-lookup|name-server|host|ssh|scp|http|ftp|tftp|finger|bootp)",
    "ip (?:cef|tcp|icmp rate-limit|forward-protocol nd|bgp-community|tacacs|radius|flow-export)",
    "ip (?:source-route|virtual-router mac-address)|ipv6 (?:cef|ioam)",
)
GLOBAL.command("ip (?:classless|subnet-zero)")(lambda at: None)

INTERFACE.harmless(
    "(?:duplex|speed) auto|duplex full|negotiation auto|media-type|cdp|lldp|logging|snmp|mop",
    "load-interval|keepalive|sflow|link-detect|hold-queue|serial restart-delay|lacp (?:rate|timer)",
    "spanning-tree (?:portfast|link-type)|switchport (?:nonegotiate|trunk encapsulation dot1q)",
    "ip (?:redirects|route-cache|mroute-cache|flow|accounting)|ipv6 (?:redirects|nd ra-interval)",
)
INTERFACE.command("no ip (?:proxy-arp|directed-broadcast)")(lambda at: None)
