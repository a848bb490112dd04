# What `labproof gate` does with a change. Paths are relative to this file.
inventory: net

# apply: plans/deploy.yaml      # puts the change on the lab, before the checks and plans
# restore: plans/restore.yaml   # always runs after them

plans:
  - path: plans/smoke.yaml
    # when: ["server-*", "role=web"]   # run only for these devices, and count them as covered

# A changed device needs a plan, a generated check, or a place in this list.
untested: ["switch-*"]

# fuzz:
#   - {target: etcd, seconds: 60, when: ["etcd-*"]}
