apiVersion: labproof/v1
kind: router
metadata: {name: hq}
spec:
  interfaces:
    - {name: lan, type: ethernet, ipv4: [10.1.0.1/24]}
    - {name: fibre, type: ethernet, ipv4: [10.0.1.1/30]}
    - {name: dsl, type: ethernet, ipv4: [10.0.2.1/30]}
  routing:
    ospf:
      interfaces:
        - {name: lan, passive: true}
        - {name: fibre, cost: 10}
        - {name: dsl, cost: 100}
