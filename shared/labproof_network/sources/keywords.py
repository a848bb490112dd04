"""The words of commands, which may be shown of a line that is not understood.

A word that is missing here is only hidden. Add none that is followed by a secret, unless
`secrets.py` cuts a line after it.
"""

_GENERAL = """
accept action activate active add address address-family administrative all allow allowed always any
area auto backup banner bidirectional both broadcast capability check class client config
configuration connected cost count default delay delete deny description destination detect disable
disabled distance domain-id down drop dynamic edge enable enabled eq established exact except exit
export extended external filter force format forward from full ge global group gt half host id
import in inactive include index input inside interface internal interval ip ipv4 ipv6 le length
level limit link list local log loopback lt map mask match max maximum metric min minimum mode motd
mtu multicast multiplier name native neighbor neq netmask network next-hop no none normal off on
only option out output outside passive peer permit point-to-point policy pool port preempt prefix
prefix-length primary priority profile protocol range rate receive redistribute reject remote result
route router rx secondary select send seq sequence server service set shutdown size source
source-interface speed standard static strict summary suspend state system table tag threshold
timeout timers to transmit transport tx type unicast unnumbered up use version virtual vlan vrf
weight
"""
_SWITCHING = """
arp autostate bpdufilter bpduguard bridge channel-group channel-protocol desirable dot1q
dot1q-tunnel dot1x duplex dual-primary encapsulation fallback flowcontrol gbic guard inspection
instance isolated lacp local-interface loop loopguard mab mac mac-address mac-address-table macsec
media-type min-links mlag mlag-system-id mst mstp negotiation peer-address peer-link port-channel
port-control port-security portfast private-vlan promiscuous protected pvst rapid-pvst reload-delay
revision rj45 root rstp sfp snooping spanning-tree sticky storm-control switchport trunk trust udld
violation vlan-id voice vtp
"""
_ROUTING = """
accept-own additional-paths addpath-tx-all-paths addpath-tx-best-selected addpath-tx-bestpath-per-AS
advertise advertise-all-vni advertise-default-gw advertise-map advertise-svi-ip
advertisement-interval aggregate-address aigp allow-ecmp allow-outbound-policy allowas-in
always-compare-med as-override as-path as-range as-set atomic-aggregate attribute-map
attribute-unchanged auto-summary babel bestpath bfd bgp blackhole call circuit-type coalesce-time
comm-list community-list compare-routerid conditional-advertisement confederation continue
dead-interval default-information default-originate delay-timer detect-multiplier deterministic-med
disable-addpath-rx disable-ebgp-connected-route-check distribute-list dont-capability-negotiate
dual-as ebgp-multihop ecmp eigrp enforce-first-as equal-cluster-length evpn exclude exist-map
extcommunity extcommunity-list fall-over fast-convergence filter-list flowspec goto hello-interval
hello-multiplier identifier igmp ignore import-table is-type isis kernel l2vpn label labeled-unicast
large-community large-community-list ldp learned level-1 level-2 level-2-only lisp listen local-as
local-role locator max-lsa max-med max-metric maximum-paths maximum-prefix maximum-prefix-out
maximum-routes med metric-style min_rx missing-as-worst mpls msdp multicast-routing multihop net
next-hop-self next-hop-unchanged nexthop-group nexthop-local nexthop-vrf nht no-prepend no-summary
non-broadcast non-exist-map nssa offset-list on-match on-startup onlink openfabric orf originate
ospf ospf6 ospfv3 passive-interface peer-filter peer-group peers pim point-to-multipoint
prefer-global prefix-len prefix-list rd receive-interval redistribute-internal reject-as-sets
remote-as remove-private-as replace-as resolve-via-default rip ripng route-map route-reflector
route-server-client route-target route-type router-id router-lsa rp rp-address rpki rt
segment-routing send-community sender-as-path-loop-detection sid solo soo sparse-mode srv6 stub
summary-address summary-only suppress-duplicates suppress-fib-pending suppress-map table-map tcp-mss
transmit-interval unchanged unsuppress-map update-source variance virtual-link vlan-aware-bundle vpn
vpn-ipv4 vpn-ipv6 vpnv4 vpnv6 warning-only wide zebra
"""
_SERVICES = """
access-class access-group access-list ack authentication authentication-key bandwidth chain
class-map community control-plane cos crypto decrement default-router dhcp directed-broadcast
dns-server dscp echo ef esp evaluate excluded-address fin flood fragments frequency glbp gre
helper-address icmp icmp-echo ikev2 ipsec isakmp key key-chain key-string keyring lease line
line-protocol mapping-id md5 message-digest message-digest-key mss multipoint nat nd nhrp
object-group overload password pbr-map police policy-map ppp pre-shared-key precedence protection
proxy-arp psh qos reachability reachable-via reflect relay rst schedule secret security
service-policy shape sip sla source-nat ssh standby suppress-ra syn tcp telnet time-range tos track
transform-set ttl tunnel udp udp-port unreachables urg verify virtual-router vni vrrp vtep vty vxlan
zone zone-member zone-pair
"""
_SECTIONS = """
af-interface applet autonomous-system controller cryptographic-algorithm cts dot11 event l2tp-class
manager sip-ua ssid vpdn-group
"""
_LINUX = """
-4 -6 -A -D -F -I -N -P -d -i -j -m -o -p -s -t -w ! --ctstate --destination --dport --dports
--hitcount --icmp-type --limit --name --seconds --set --source --sport --state --syn --tcp-flags
--to --to-destination --to-ports --to-source --update ACCEPT DNAT DROP ESTABLISHED FORWARD INPUT
INVALID LOG MARK MASQUERADE NEW OUTPUT POSTROUTING PREROUTING REDIRECT REJECT RELATED RETURN SNAT
addr bond conntrack del dev dstport dummy flush lladdr lo lookup macvlan master multiport neigh
netns nexthop nomaster promisc prohibit recent replace rule scope src unreachable veth via
"""

KEYWORDS = frozenset(f"{_GENERAL}{_SWITCHING}{_ROUTING}{_SERVICES}{_SECTIONS}{_LINUX}".split())
