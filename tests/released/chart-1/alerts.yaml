groups:
  - name: rollout-guard
    rules:
      - alert: RolloutGuardUnreachable
        # The API server's own counters are born at 1, which increase() alone would miss.
        expr: |
          count(
            absent(rollout_guard_reviews_total)
            or increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]rollout-guard[.]dev"}[15m]) > 0
            or (apiserver_admission_webhook_fail_open_count{name=~".+[.]rollout-guard[.]dev"}
                unless apiserver_admission_webhook_fail_open_count offset 15m)
            or increase(apiserver_admission_webhook_rejection_count{name=~".+[.]rollout-guard[.]dev", error_type="calling_webhook_error"}[15m]) > 0
            or (apiserver_admission_webhook_rejection_count{name=~".+[.]rollout-guard[.]dev", error_type="calling_webhook_error"}
                unless apiserver_admission_webhook_rejection_count offset 15m)
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of rollout-guard is scraped, or the API server's calls to it fail.
          description: Run `rollout-guard doctor -A`.
      - alert: RolloutGuardDoctorFailing
        # From kube-state-metrics. It needs doctor.enabled.
        expr: |
          kube_cronjob_status_last_schedule_time{cronjob="rollout-guard-doctor"}
          unless kube_cronjob_status_last_schedule_time <= kube_cronjob_status_last_successful_time
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The scheduled probe does not reach rollout-guard.
          description: Read the log of the latest rollout-guard-doctor Job.
      - alert: RolloutGuardRestartsReverted
        expr: |
          sum(increase(rollout_guard_violations_total{effect="restart-cancelled", action=~"recorded|warned", dry_run="false"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A restart was undone, and old pods are still running.
          description: Run `rollout-guard events -A` for the offender, and `rollout-guard scan -A` for the damage.
      - alert: RolloutGuardDryRunsDenied
        expr: |
          sum(increase(rollout_guard_violations_total{action="denied", dry_run="true"}[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Dry runs keep being denied. Flux may be stuck on a Kustomization.
          description: A dry run leaves no Event. Look for "dryRun":true in the guard's standard output.
      - alert: RolloutGuardEventsDropped
        expr: sum(increase(rollout_guard_events_dropped_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Some findings reached no Event.
          description: The guard's log says why, and its standard output has the findings.
      - alert: RolloutGuardCertificateExpiring
        expr: min(rollout_guard_certificate_expiry_timestamp_seconds > 0) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The serving certificate of rollout-guard expires within 14 days.
          description: If it is self-managed, the guard's log says why it was not renewed.
