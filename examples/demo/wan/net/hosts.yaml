apiVersion: labproof/v1
kind: server
metadata: {name: erp}
spec:
  interfaces:
    - {name: eth0, type: ethernet, ipv4: {addresses: [10.1.0.10/24], gateway: 10.1.0.1}}
  services: [{port: 443}]
---
apiVersion: labproof/v1
kind: computer
metadata: {name: till}
spec:
  interfaces:
    - {name: eth0, type: ethernet, ipv4: {addresses: [10.2.0.10/24], gateway: 10.2.0.1}}
