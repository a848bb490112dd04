"""The fields that the data plane reads, beside those of the topology and of routing."""

from labproof_network.inventory.schema import access_lists, devices, firewall, interfaces, routing
from labproof_network.inventory.schema.field_sets import field_set

READS = field_set(
    {
        devices.DeviceSpec: "route_tables routing_policy zones firewall access_lists services",
        devices.Service: "protocol port address",
        interfaces.IPv4: "access_list_in access_list_out",
        interfaces.IPv6: "access_list_in access_list_out",
        routing.RouteTable: "name",
        routing.PolicyRule: "priority family src dst fwmark iif oif dscp invert action table goto",
        firewall.Zone: "name interfaces",
        firewall.Firewall: "default_input default_forward default_output rules nat",
        firewall.FilterRule: """priority src_zone dst_zone family src dst protocol src_ports
            dst_ports ct_state iif oif invert action mark""",
        firewall.NatRule: """type src_zone dst_zone family src dst protocol dst_ports to_address
            to_port""",
        access_lists.AccessList: "name entries",
        access_lists.AccessEntry: """action protocol src dst src_ports dst_ports established
            icmp_type icmp_code""",
    }
)


def is_beyond_flows(rule: routing.PolicyRule | access_lists.AccessEntry) -> bool:
    """Whether a rule is about packets that no flow stands for.

    Flows have DSCP 0 and no bound socket, and the only ICMP that they send is an echo.
    """
    if isinstance(rule, routing.PolicyRule):
        return bool(rule.dscp or rule.oif)
    is_echo = rule.icmp_type in (None, *((128, 129) if rule.protocol == "icmpv6" else (0, 8)))
    return rule.protocol not in _PROTOCOLS or not is_echo


_PROTOCOLS = (None, "tcp", "udp", "icmp", "icmpv6", "gre", "esp", "ah", "sctp", "ospf")
