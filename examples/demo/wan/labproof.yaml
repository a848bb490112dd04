inventory: net
twin: true
plans: [plans/failover.yaml]
