apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: router-link}
spec: {endpoints: ["gw-1:eth0", "sw-core:router"], medium: copper}
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: rack-trunk}
spec: {endpoints: ["sw-core:rack", "sw-rack:uplink"], medium: copper}
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: web-link}
spec: {endpoints: ["sw-rack:port1", "web-1:eth0"], medium: copper}
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: db-link}
spec: {endpoints: ["sw-rack:port2", "db-1:eth0"], medium: copper}
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata: {name: locks-link}
spec: {endpoints: ["sw-rack:port3", "locks-1:eth0"], medium: copper}
