# The alerts on the monitor's metrics. The chart adds them only with monitor.enabled, since one of them misses the monitor.
# docs/alerts.md has a runbook for each.
#
# Two monitors run for a moment during an upgrade, hence each max(). max_over_time() bridges a restart of the monitor.
groups:
  - name: rollout-guard-monitor
    rules:
      - alert: RolloutGuardPodsStale
        expr: |
          sum by (workload_namespace, source) (
            max by (workload_namespace, workload_kind, workload, source) (max_over_time(rollout_guard_stale_pods[3m]))
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods in the namespace {{ $labels.workload_namespace }} still hold an old value of {{ $labels.source }}.
          description: Run `rollout-guard stale {{ $labels.source }} -n {{ $labels.workload_namespace }}`, which prints the fix.
      - alert: RolloutGuardProblem
        expr: |
          count by (workload_namespace, check) (
            max by (workload_namespace, workload_kind, workload, check) (max_over_time(rollout_guard_problems[3m]))
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A workload in the namespace {{ $labels.workload_namespace }} has the problem {{ $labels.check }}.
          description: Run `rollout-guard scan -n {{ $labels.workload_namespace }}`, which prints the fix.
      - alert: RolloutGuardMonitorGaps
        expr: max(rollout_guard_monitor_gaps) > 0 or absent(rollout_guard_monitor_gaps)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The monitor of rollout-guard cannot check everything, or is not scraped.
          description: Until then its silence proves nothing. Run `rollout-guard doctor -A`.
