"""The fields that routing reads, beside those of the topology."""

from labproof_network.inventory.schema import (
    devices,
    interfaces,
    links,
    protocols,
    route_maps,
    routing,
)
from labproof_network.inventory.schema.field_sets import field_set

READS = field_set(
    {
        devices.DeviceSpec: """forwarding netns vrfs routes routing
            prefix_lists community_lists as_path_lists route_maps""",
        devices.Forwarding: "ipv4 ipv6",
        devices.Netns: "name",
        interfaces.Interface: "mtu netns",
        interfaces.IPv4: "enabled forwarding mtu gateway",
        interfaces.IPv6: "enabled forwarding mtu gateway",
        links.TunnelSpec: "over port mtu",
        routing.Vrf: "name routing",
        routing.Route: "prefix via dev vrf table metric blackhole recursive distance tag",
        protocols.Routing: "ospf ospf6 bgp",
        protocols.Redistribution: "source family route_map metric metric_type",
        protocols.Ospf: """area router_id interfaces family redistribute default_originate
            maximum_paths distance""",
        protocols.OspfInterface: "name area cost passive network_type mtu_ignore",
        protocols.OspfDefault: "always metric metric_type",
        protocols.Bgp: """asn router_id neighbors networks aggregates redistribute
            network_import_check ebgp_requires_policy cluster_id maximum_paths ibgp_maximum_paths
            multipath_relax ebgp_distance ibgp_distance source_from_route""",
        protocols.Neighbor: """address interface remote_asn shutdown passive source_interface
            source_address ebgp_multihop local_as ipv4 ipv6""",
        protocols.NeighborFamily: """enabled route_map_in route_map_out prefix_list_in
            prefix_list_out as_path_list_in as_path_list_out route_reflector_client next_hop_self
            send_community default_originate allowas_in as_override remove_private_as""",
        protocols.LocalAs: "asn no_prepend replace_as",
        protocols.Network: "prefix route_map",
        protocols.Aggregate: "prefix summary_only as_set",
        route_maps.PrefixList: "name entries",
        route_maps.PrefixEntry: "action prefix ge le",
        route_maps.CommunityList: "name entries",
        route_maps.CommunityEntry: "action communities regex",
        route_maps.AsPathList: "name entries",
        route_maps.AsPathEntry: "action regex",
        route_maps.RouteMap: "name entries",
        route_maps.RouteMapEntry: "action match set continue_",
        route_maps.RouteMatch: """prefix_lists access_lists community_lists as_path_lists
            interfaces source local_preference metric tag""",
        route_maps.RouteSet: """local_preference metric metric_type weight origin prepend
            delete_communities communities add_communities next_hop tag""",
    }
)
