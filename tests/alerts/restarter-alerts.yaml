rule_files: [../../deploy/chart/restarter-alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a rotation that waits, runs and ends, and a short gap, fire nothing
    interval: 1m
    input_series:
      - {series: rollout_guard_restarter_gaps, values: 0x10 2x5 0x45}
      - {series: 'rollout_guard_rotations{phase="Waiting",workload_namespace="shop"}', values: 1x20 stale}
      - {series: 'rollout_guard_rotations{phase="Running",workload_namespace="shop"}', values: _x21 1x20 stale}
      - {series: 'rollout_guard_rotations{phase="Done",workload_namespace="shop"}', values: _x42 1x20}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: a halt fires at once, stays one alert across a restart of the restarter, and ends with the halt
    interval: 1m
    input_series:
      - {series: 'rollout_guard_rotations{pod="a",phase="Halted",workload_namespace="shop"}', values: _x5 1x10 stale}
      - {series: 'rollout_guard_rotations{pod="b",phase="Halted",workload_namespace="shop"}', values: _x17 1x10 stale}
    alert_rule_test:
      - {alertname: RolloutGuardRotationHalted, eval_time: 4m, exp_alerts: []}
      - alertname: RolloutGuardRotationHalted
        eval_time: 5m
        exp_alerts: &halted
          - exp_labels: {severity: warning, workload_namespace: shop}
            exp_annotations:
              summary: A workload in the namespace shop has failed on a new value, and its rotation has halted.
              description: The other readers still hold the old value, so do not revoke it. Run `kubectl get rotations -n shop`.
      - {alertname: RolloutGuardRotationHalted, eval_time: 16m, exp_alerts: *halted}
      - {alertname: RolloutGuardRotationHalted, eval_time: 17m, exp_alerts: *halted}
      - {alertname: RolloutGuardRotationHalted, eval_time: 32m, exp_alerts: []}

  - name: a gap that lasts fires, and so does a restarter that is gone
    interval: 1m
    input_series:
      - {series: rollout_guard_restarter_gaps, values: 1x15 0x10 stale}
    alert_rule_test:
      - alertname: RolloutGuardRestarterDown
        eval_time: 11m
        exp_alerts: &down
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The restarter of rollout-guard cannot do its work, or is not scraped.
              description: Until then a changed Secret may reach no pod. Run `rollout-guard doctor -A`.
      - {alertname: RolloutGuardRestarterDown, eval_time: 20m, exp_alerts: []}
      - {alertname: RolloutGuardRestarterDown, eval_time: 40m, exp_alerts: *down}
