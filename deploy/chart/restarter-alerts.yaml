# The alerts on the restarter's metrics. The chart adds them only with restarter.enabled, since one of them misses it.
# docs/alerts.md has a runbook for each.
#
# Two restarters run for a moment during an upgrade, hence each max(). max_over_time() bridges a restart.
groups:
  - name: rollout-guard-restarter
    rules:
      - alert: RolloutGuardRotationHalted
        expr: max by (workload_namespace) (max_over_time(rollout_guard_rotations{phase="Halted"}[3m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A workload in the namespace {{ $labels.workload_namespace }} has failed on a new value, and its rotation has halted.
          description: The other readers still hold the old value, so do not revoke it. Run `kubectl get rotations -n {{ $labels.workload_namespace }}`.
      - alert: RolloutGuardRestarterDown
        expr: max(rollout_guard_restarter_gaps) > 0 or absent(rollout_guard_restarter_gaps)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The restarter of rollout-guard cannot do its work, or is not scraped.
          description: Until then a changed Secret may reach no pod. Run `rollout-guard doctor -A`.
