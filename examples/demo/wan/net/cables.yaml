apiVersion: labproof/v1
kind: cable
metadata: {name: fibre}
spec: {endpoints: ["hq:fibre", "shop:fibre"], medium: fiber}
---
apiVersion: labproof/v1
kind: cable
metadata: {name: dsl}
spec: {endpoints: ["hq:dsl", "shop:dsl"], medium: copper}
---
apiVersion: labproof/v1
kind: cable
metadata: {name: erp-link}
spec: {endpoints: ["hq:lan", "erp:eth0"], medium: copper}
---
apiVersion: labproof/v1
kind: cable
metadata: {name: till-link}
spec: {endpoints: ["shop:lan", "till:eth0"], medium: copper}
