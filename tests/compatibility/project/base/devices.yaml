apiVersion: netviz.dev/v1alpha1
kind: server
metadata: {name: dut-1}
spec:
  interfaces:
    - {name: eth0, type: ethernet, mtu: 1500, ipv4: {addresses: [192.0.2.11/24]}}
