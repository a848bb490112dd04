apiVersion: netviz.dev/v1alpha1
kind: router
metadata:
  name: router-1
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mtu: 1500
      ipv4:
        addresses: [192.0.2.1/24]
---
apiVersion: netviz.dev/v1alpha1
kind: switch
metadata:
  name: switch-1
spec:
  vlans:
    - {id: 10, name: servers}
  interfaces:
    - name: port1
      type: ethernet
      mtu: 1500
      vlan: {mode: access, access_vlan: 10}
    - name: port2
      type: ethernet
      mtu: 1500
      vlan: {mode: access, access_vlan: 10}
---
apiVersion: netviz.dev/v1alpha1
kind: server
metadata:
  name: server-1
  labels: {role: web}
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mtu: 1500
      ipv4:
        addresses: [192.0.2.10/24]
        gateway: 192.0.2.1
