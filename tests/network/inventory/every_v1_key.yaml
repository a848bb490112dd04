apiVersion: labproof/v1
kind: router
metadata: {name: edge}
spec:
  interfaces:
    - name: lo
      type: loopback
      ipv4: [10.255.0.1/32, {ip: 10.255.9.9, prefix_length: 32, anycast: true}]
    - name: xe-0/0/0:0
      type: ethernet
      ipv4: {addresses: [10.0.0.0/31], access_list_in: from-core, access_list_out: 101}
    - {name: swp1, type: ethernet, vlan: {mode: access, access_vlan: 10}}
    - {name: swp2, type: ethernet, vrf: red, ipv6: ["2001:db8::1/64"]}
    - name: Vlan10
      type: vlan
      vlan: {mode: access, access_vlan: 10}
      ipv4:
        addresses: [10.0.10.2/24]
        virtual_addresses: [10.0.10.1, {ip: 10.0.10.254, protocol: hsrp, group: 1, priority: 110}]
  vrfs:
    - name: red
      routing:
        ospf6: {interfaces: [swp2]}
        bgp: {asn: 65001, networks: []}
  routes:
    - {prefix: 192.0.2.0/24, via: 10.255.0.2, recursive: true, distance: 250, tag: 7}
  routing:
    ospf:
      family: ipv4
      interfaces:
        - lo
        - {name: "xe-0/0/0:0", area: 1, cost: 100, network_type: point-to-point, mtu_ignore: true}
        - {name: Vlan10, passive: true}
      redistribute: [connected, {source: static, family: ipv4, route_map: tagged, metric: 5, metric_type: 1}]
      default_originate: {always: true, metric: 3, metric_type: 1}
      maximum_paths: 4
      distance: 115
    bgp:
      asn: 65001
      networks: [10.0.10.0/24, {prefix: 10.255.0.1/32, route_map: tagged}]
      aggregates: [{prefix: 10.0.0.0/16, summary_only: true, as_set: true}]
      redistribute: [ospf]
      network_import_check: false
      ebgp_requires_policy: true
      source_from_route: true
      cluster_id: 10.255.0.1
      maximum_paths: 2
      ibgp_maximum_paths: 1
      multipath_relax: false
      ebgp_distance: 200
      ibgp_distance: 201
      neighbors:
        - {interface: swp1, remote_asn: external, shutdown: true, ipv6: {enabled: false}}
        - address: 10.255.0.2
          remote_asn: internal
          source_interface: lo
          ipv4: {route_reflector_client: true, next_hop_self: false, send_community: false}
        - address: 10.0.0.1
          remote_asn: 65002
          passive: true
          source_address: 10.0.0.0
          ebgp_multihop: 1
          local_as: {asn: 65010, no_prepend: true, replace_as: true}
          ipv4:
            route_map_in: tagged
            route_map_out: tagged
            prefix_list_in: own
            prefix_list_out: own
            as_path_list_in: direct
            as_path_list_out: direct
            default_originate: true
            allowas_in: 2
            as_override: true
            remove_private_as: true
          ipv6: {}
  firewall:
    rules: [{priority: 10, protocol: ospf, action: accept}]
  access_lists:
    - name: from-core
      description: What the core may send
      entries:
        - {seq: 10, action: permit, protocol: tcp, src_ports: [0-1023], established: true}
        - {seq: 20, action: permit, protocol: icmp, icmp_type: 3, icmp_code: 4, description: PMTU}
        - {seq: 30, action: permit, protocol: 17, src: 10.0.0.1 0.255.0.0, dst: 10.0.10.5, dst_ports: [53]}
        - {action: deny, protocol: 253}
    - {name: 101, entries: [{action: permit}]}
  prefix_lists:
    - {name: own, description: Ours, entries: [{seq: 5, action: permit, prefix: 10.0.0.0/8, ge: 16, le: 24}]}
  community_lists:
    - name: customers
      description: Learnt from customers
      entries:
        - {seq: 5, action: deny, communities: ["65001:1", no-export]}
        - {action: permit, regex: "_65001:"}
  as_path_lists:
    - {name: direct, description: One hop, entries: [{seq: 5, action: permit, regex: "^65002$"}]}
  route_maps:
    - name: tagged
      description: Marks routes
      entries:
        - seq: 10
          action: permit
          description: Everything at once
          match:
            prefix_lists: [own]
            access_lists: [101]
            community_lists: [customers]
            as_path_lists: [direct]
            interfaces: [lo]
            source: static
            local_preference: 100
            metric: 0
            tag: 7
          set:
            local_preference: 200
            metric: 50
            metric_type: 1
            weight: 10
            origin: igp
            prepend: [65001, 65001]
            delete_communities: customers
            communities: []
            add_communities: ["65001:2"]
            next_hop: 10.0.0.0
            tag: 8
          continue: true
        - {seq: 20, action: permit}
  services:
    - {name: dns, protocol: udp, port: 53, address: 10.255.9.9, description: Resolver}
  configuration:
    platform: frr
    not_understood: ["router bgp 65001 > address-family l2vpn evpn"]
    frr_conf: |
      hostname edge
      router bgp 65001
---
apiVersion: netviz.dev/v1alpha1
kind: router
metadata: {name: core}
spec:
  interfaces:
    - {name: lo, type: loopback, ipv4: [10.255.0.2/32]}
    - {name: eth0, type: ethernet, ipv4: [10.0.0.1/31]}
---
apiVersion: labproof/v1
kind: cable
metadata: {name: uplink}
spec: {endpoints: ["edge:xe-0/0/0:0", "core:eth0"], medium: fiber}
---
apiVersion: labproof/v1
kind: testsuite
metadata: {name: intent}
spec:
  assertions:
    - {assert: reachable, from: core, to: edge, protocol: udp, port: 53}
