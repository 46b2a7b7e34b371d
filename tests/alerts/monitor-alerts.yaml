rule_files: [../../deploy/chart/monitor-alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a rotation that is followed by a restart, and a short gap, fire nothing
    interval: 1m
    input_series:
      - {series: rollout_guard_monitor_gaps, values: 0x10 3x5 0x45}
      - {series: 'rollout_guard_stale_pods{workload_namespace="shop",workload_kind="Deployment",workload="web",source="secret/db"}', values: 3x20 stale}
      - {series: 'rollout_guard_problems{workload_namespace="shop",workload_kind="Deployment",workload="web",check="restart-reverted"}', values: 1x4 stale}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: stale pods fire once for each source, also across a restart of the monitor
    interval: 1m
    input_series:
      - {series: 'rollout_guard_stale_pods{pod="a",workload_namespace="shop",workload_kind="Deployment",workload="web",source="secret/db"}', values: 3x20 stale}
      - {series: 'rollout_guard_stale_pods{pod="b",workload_namespace="shop",workload_kind="Deployment",workload="web",source="secret/db"}', values: _x22 3x20 stale}
      - {series: 'rollout_guard_stale_pods{pod="b",workload_namespace="shop",workload_kind="DaemonSet",workload="agent",source="secret/db"}', values: _x22 2x20 stale}
    alert_rule_test:
      - alertname: RolloutGuardPodsStale
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, workload_namespace: shop, source: secret/db}
            exp_annotations:
              summary: Pods in the namespace shop still hold an old value of secret/db.
              description: Run `rollout-guard stale secret/db -n shop`, which prints the fix.
      - {alertname: RolloutGuardPodsStale, eval_time: 47m, exp_alerts: []}

  - name: pods that may be stale fire for a Secret, and not for a ConfigMap
    interval: 1m
    input_series:
      - {series: 'rollout_guard_maybe_stale_pods{workload_namespace="shop",workload_kind="Deployment",workload="web",source="secret/tls"}', values: 2x40}
      - {series: 'rollout_guard_maybe_stale_pods{workload_namespace="shop",workload_kind="Deployment",workload="web",source="configmap/app"}', values: 2x40}
    alert_rule_test:
      - {alertname: RolloutGuardPodsMayBeStale, eval_time: 29m, exp_alerts: []}
      - alertname: RolloutGuardPodsMayBeStale
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, workload_namespace: shop, source: secret/tls}
            exp_annotations:
              summary: Pods in the namespace shop may not have read the files of secret/tls again.
              description: Run `rollout-guard stale -n shop`, which says how to settle it.

  - name: a problem that lasts fires
    interval: 1m
    input_series:
      - {series: 'rollout_guard_problems{workload_namespace="shop",workload_kind="Deployment",workload="web",check="rollout-stalled"}', values: 1x20}
    alert_rule_test:
      - alertname: RolloutGuardProblem
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, workload_namespace: shop, check: rollout-stalled}
            exp_annotations:
              summary: A workload in the namespace shop has the problem rollout-stalled.
              description: Run `rollout-guard scan -n shop`, which prints the fix.

  - name: a gap that lasts fires, and so does a monitor that is gone
    interval: 1m
    input_series:
      - {series: rollout_guard_monitor_gaps, values: 1x15 0x10 stale}
    promql_expr_test:
      - expr: count(ALERTS{alertname="RolloutGuardMonitorGaps", alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{}', value: 1}]
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: count(ALERTS{alertname="RolloutGuardMonitorGaps", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{}', value: 1}]
