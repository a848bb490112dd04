# What `labproof gate` does with a change. Paths are relative to this file.
inventory: net

# Build the network before and after the change on this machine, and send flows through both.
twin: true

# apply: plans/deploy.yaml      # puts the change on the Landscape, before the checks and plans
# restore: plans/restore.yaml   # always runs after them

plans:
  - path: plans/smoke.yaml
    # when: ["server-*", "role=web"]   # run only for these devices, and count them as covered
    # lab: landscape                   # run on the real devices, once the twin has passed

# A changed field needs the twin, a plan, a generated check, or its device in this list.
# untested: ["printer-*"]

# fuzz:
#   - {target: etcd, seconds: 60, when: ["etcd-*"]}
