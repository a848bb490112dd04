"""The fields that links, broadcast domains and subnets are derived from."""

from labproof_network.inventory.schema import devices, interfaces, links, plant, power, wireless
from labproof_network.inventory.schema.field_sets import field_set

READS = field_set(
    {
        devices.DeviceSpec: "interfaces bridge power",
        devices.AdapterSpec: "upstream interfaces",
        devices.Upstream: "name attached_to",
        interfaces.Interface: "name type enabled ipv4 ipv6 vlan vrf wireless parent members peer",
        interfaces.IPv4: "addresses virtual_addresses",
        interfaces.IPv6: "addresses virtual_addresses",
        interfaces.VirtualAddress: "ip priority",
        interfaces.VlanConfig: "mode access_vlan trunk_vlans native_vlan",
        wireless.Wireless: "bss",
        wireless.Bss: "ssid vlan",
        links.CableSpec: "endpoints",
        links.TunnelSpec: "type endpoints",
        plant.PanelSpec: "ports couplers",
        plant.PduSpec: "outlets",
        power.Power: "inputs",
        power.PowerInput: "pdu outlet",
    }
)
