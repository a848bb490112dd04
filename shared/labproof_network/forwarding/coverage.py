"""Every field of the network's documents is modelled, not analysed, or has no effect on traffic."""

from labproof_network.inventory.schema import (
    access_lists,
    devices,
    firewall,
    identity,
    interfaces,
    links,
    plant,
    power,
    route_maps,
    routing,
    wireless,
)
from labproof_network.inventory.schema.field_sets import field_set
from labproof_network.inventory.schema.protocols import Neighbor
from labproof_network.topology import fields as topology

from .dataplane import fields as dataplane
from .routing import fields as control_plane

MODELLED = topology.READS | control_plane.READS | dataplane.READS

NOT_ANALYSED = field_set(
    {
        devices.DeviceSpec: "configuration",
        devices.Configuration: "not_understood",
        devices.Bridge: "type",
        interfaces.Interface: "poe",
        interfaces.VirtualAddress: "protocol group",
        interfaces.VlanConfig: "ingress_filtering acceptable_frames",
        wireless.Wireless: "role band channel width_mhz tx_power_dbm",
        wireless.Bss: "security hidden",
        links.CableSpec: "speed duplex",
        links.TunnelSpec: "mode vni encrypted cipher auth",
        power.Poe: "enabled",
        routing.Vrf: "rd",
    }
)
"""Fields that can affect traffic in ways that the model does not know."""

NO_EFFECT = field_set(
    {
        devices.DeviceSpec: "vendor model serial location vlans style",
        devices.AdapterSpec: "vendor model serial location form_factor passthrough ports style",
        devices.Upstream: "type speed",
        devices.Bridge: "name address",
        devices.Netns: "parent description",
        devices.Service: "name description",
        devices.Configuration: "platform frr_conf",
        interfaces.Interface: "description mac",
        wireless.Bss: "bssid",
        links.CableSpec: "medium length_m category connector label style",
        links.TunnelSpec: "label style",
        plant.PanelSpec: "vendor model serial form_factor style",
        plant.PduSpec: "vendor model serial form_factor capacity_watts input_feed style",
        power.Poe: "standard class_ budget_watts",
        power.Power: "draw_watts redundant powered_by poe_budget_watts",
        power.PowerInput: "psu",
        identity.UserSpec: "login full_name email uid type status ssh_keys style",
        identity.GroupSpec: "members gid email style",
        routing.Vrf: "description",
        routing.RouteTable: "id description",
        routing.PolicyRule: "description",
        Neighbor: "description",
        route_maps.PrefixList: "description",
        route_maps.PrefixEntry: "seq",
        route_maps.CommunityList: "description",
        route_maps.CommunityEntry: "seq",
        route_maps.AsPathList: "description",
        route_maps.AsPathEntry: "seq",
        route_maps.RouteMap: "description",
        route_maps.RouteMapEntry: "seq description",
        firewall.Zone: "description",
        firewall.Firewall: "description",
        firewall.FilterRule: "name log_prefix description",
        firewall.NatRule: "name description",
        access_lists.AccessList: "description",
        access_lists.AccessEntry: "seq description",
    }
)
"""Fields that describe, or whose consequences the validation rules judge, such as power budgets."""
