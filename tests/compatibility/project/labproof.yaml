inventory: net
plans: [plans/small.yaml]
