apiVersion: netviz.dev/v1alpha1
kind: server
metadata:
  name: web-1
  labels: {service: web}
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mtu: 1500
      ipv4: {addresses: [10.0.10.11/24], gateway: 10.0.10.1}
---
apiVersion: netviz.dev/v1alpha1
kind: server
metadata:
  name: db-1
  labels: {service: database}
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mtu: 1500
      ipv4: {addresses: [10.0.20.11/24], gateway: 10.0.20.1}
---
apiVersion: netviz.dev/v1alpha1
kind: server
metadata:
  name: locks-1
  labels: {service: locks}
spec:
  interfaces:
    - name: eth0
      type: ethernet
      mtu: 1500
      ipv4: {addresses: [10.0.20.12/24], gateway: 10.0.20.1}
