apiVersion: netviz.dev/v1alpha1
kind: cable
metadata:
  name: uplink
spec:
  endpoints: ["router-1:eth0", "switch-1:port1"]
  medium: copper
---
apiVersion: netviz.dev/v1alpha1
kind: cable
metadata:
  name: server-1-link
spec:
  endpoints: ["switch-1:port2", "server-1:eth0"]
  medium: copper
