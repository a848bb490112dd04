apiVersion: netviz.dev/v1alpha1
kind: router
metadata: {name: gw-1}
spec:
  interfaces:
    - name: eth0
      type: ethernet
      vlan: {mode: trunk, trunk_vlans: [10, 20]}
    - name: eth0.10
      type: vlan
      parent: eth0
      vlan: {mode: access, access_vlan: 10}
      ipv4: {addresses: [10.0.10.1/24]}
    - name: eth0.20
      type: vlan
      parent: eth0
      vlan: {mode: access, access_vlan: 20}
      ipv4: {addresses: [10.0.20.1/24]}
---
apiVersion: netviz.dev/v1alpha1
kind: switch
metadata: {name: sw-core}
spec:
  vlans: [{id: 10, name: web}, {id: 20, name: data}]
  interfaces:
    - {name: router, type: ethernet, vlan: {mode: trunk, trunk_vlans: [10, 20]}}
    - {name: rack, type: ethernet, vlan: {mode: trunk, trunk_vlans: [10, 20]}}
---
apiVersion: netviz.dev/v1alpha1
kind: switch
metadata: {name: sw-rack}
spec:
  vlans: [{id: 10, name: web}, {id: 20, name: data}]
  interfaces:
    - {name: uplink, type: ethernet, vlan: {mode: trunk, trunk_vlans: [10, 20]}}
    - {name: port1, type: ethernet, mtu: 1500, vlan: {mode: access, access_vlan: 10}}
    - {name: port2, type: ethernet, mtu: 1500, vlan: {mode: access, access_vlan: 20}}
    - {name: port3, type: ethernet, mtu: 1500, vlan: {mode: access, access_vlan: 20}}
