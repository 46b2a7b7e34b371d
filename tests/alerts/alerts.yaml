# For `promtool test rules`. Each test gives a few series, and the alerts that fire on them.
rule_files: [../../deploy/chart/alerts.yaml]
tests:
  - name: a healthy guard, with old trouble in its counters
    interval: 1m
    input_series:
      - {series: 'rollout_guard_reviews_total', values: 5x90}
      - {series: 'rollout_guard_events_dropped_total', values: 3x90}
      - {series: 'rollout_guard_certificate_expiry_timestamp_seconds{pod="a"}', values: 9000000x90}
      - {series: 'rollout_guard_certificate_expiry_timestamp_seconds{pod="starting"}', values: 0x90}
      - {series: 'rollout_guard_violations_total{effect="restart-cancelled",action="repaired",dry_run="false"}', values: 0+1x90}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="audit.validate.rollout-guard.dev"}', values: 1x90}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other.example"}', values: 0+1x90}
      - {series: 'kube_cronjob_status_last_schedule_time{cronjob="rollout-guard-doctor"}', values: 100x90}
      - {series: 'kube_cronjob_status_last_successful_time{cronjob="rollout-guard-doctor"}', values: 105x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: no replica is scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="RolloutGuardUnreachable"}', value: 1}]

  - name: one of each trouble
    interval: 1m
    input_series:
      - {series: 'rollout_guard_reviews_total', values: 5x60}
      - {series: 'rollout_guard_events_dropped_total', values: 0x50 1x10}
      - {series: 'rollout_guard_certificate_expiry_timestamp_seconds', values: 900000x60}
      - {series: 'rollout_guard_violations_total{effect="restart-cancelled",action="recorded",dry_run="false"}', values: 0x50 1x10}
      - {series: 'rollout_guard_violations_total{effect="extra-rollout",action="denied",dry_run="true"}', values: 0+1x60}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="audit.validate.rollout-guard.dev"}', values: _x50 1x10}
      - {series: 'kube_cronjob_status_last_schedule_time{cronjob="rollout-guard-doctor"}', values: 100x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RolloutGuardUnreachable"}', value: 1}
          - {labels: '{alertname="RolloutGuardDoctorFailing"}', value: 1}
          - {labels: '{alertname="RolloutGuardRestartsReverted"}', value: 1}
          - {labels: '{alertname="RolloutGuardDryRunsDenied"}', value: 1}
          - {labels: '{alertname="RolloutGuardEventsDropped"}', value: 1}
          - {labels: '{alertname="RolloutGuardCertificateExpiring"}', value: 1}
