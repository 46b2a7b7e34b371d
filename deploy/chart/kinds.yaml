# The kinds whose rollouts the commands follow. The webhooks' rules and the rights of the scan, the monitor and the restarter are made from this list.
# A test keeps it the same as the list in src/workload/kinds.
- {group: apps, resource: deployments}
- {group: apps, resource: daemonsets}
- {group: apps, resource: statefulsets}
- {group: argoproj.io, resource: rollouts}
