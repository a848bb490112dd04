inventory: net
apply: plans/deploy.yaml
plans:
  - {path: plans/power-cut.yaml, when: ["db-*"]}
  - {path: plans/first-boot.yaml, when: ["web-*"]}
untested: ["sw-*"]
fuzz:
  - {target: pysyncobj, episodes: 2000, seed: 2, workers: 1, fail_fast: true, when: ["service=locks"]}
