# Prometheus alert rules for Weir applications. docs/monitoring.md says what each means, and which limits to adjust.
groups:
  - name: weir-stuck
    rules:
      - alert: WeirKafkaUnreachable
        expr: weir_kafka_reachable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A copy of {{ $labels.application }} cannot reach Kafka"
      - alert: WeirCallStuck
        expr: weir_long_call_seconds > 120
        labels: { severity: critical }
        annotations:
          summary: "Slot {{ $labels.slot }} of {{ $labels.application }} is stuck in the step {{ $labels.step }}"
      - alert: WeirSlotsNotRunning
        expr: >
          sum by (application) (weir_slots{state!="restoring"})
          < max by (application) (weir_application_slots)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Some slots of {{ $labels.application }} have no owner, or are still restoring"
      - alert: WeirApplicationGone
        # One that has finished is not missed. A day later the alert ends by itself.
        expr: >
          max by (application) (last_over_time(weir_application_slots[1d]))
          unless on (application) weir_run_failed
          unless on (application) max_over_time(weir_slots{state="finished"}[1d]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No copy of {{ $labels.application }} answers"
      - alert: WeirStepPaused
        expr: sum by (application, step) (weir_step_paused_slots) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "The step {{ $labels.step }} of {{ $labels.application }} is paused for an outage"
      - alert: WeirWatermarkStuck
        # A watermark may stand still while nothing comes.
        expr: >
          max by (application, step) (weir_step_held_seconds) > 900
          and sum by (application, step) (rate(weir_step_records_total[5m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The step {{ $labels.step }} of {{ $labels.application }} gets records, and its watermark stands still"

  - name: weir-failing
    rules:
      - alert: WeirRunFailed
        expr: weir_run_failed == 1
        labels: { severity: critical }
        annotations:
          summary: "A run of {{ $labels.application }} has failed"
      - alert: WeirCopyRestarting
        expr: >
          changes(process_start_time_seconds[15m]) > 2
          and on (job, instance) last_over_time(weir_run_failed[15m])
        labels: { severity: critical }
        annotations:
          summary: "The copy at {{ $labels.instance }} starts again and again"
      - alert: WeirStepFailing
        expr: >
          sum by (application, step) (rate(weir_step_failures_total[5m]))
          / sum by (application, step) (rate(weir_step_records_total[5m])) > 0.01
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "More than 1% of the elements fail in the step {{ $labels.step }} of {{ $labels.application }}"
      - alert: WeirElementConvicted
        # A conviction mostly comes right after a start, and is then in the first sample of its series.
        expr: >
          sum by (application, step) (
            increase(weir_step_convictions_total[30m]) > 0
            or (weir_step_convictions_total > 0 unless weir_step_convictions_total offset 30m)
          )
        labels: { severity: warning }
        annotations:
          summary: "An element has killed {{ $labels.application }} in the step {{ $labels.step }}, and is now a failure"
      - alert: WeirCommitsAborting
        expr: sum by (application) (increase(weir_aborts_total[10m])) > 5
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.application }} keeps going back to its last commit"
      - alert: WeirLettersPending
        # These series come from `weir dlq stats --prometheus`.
        expr: weir_dlq_oldest_pending_age_seconds > 4 * 3600
        labels: { severity: warning }
        annotations:
          summary: "A dead letter in {{ $labels.topic }} has been pending for more than four hours"

  - name: weir-lagging
    rules:
      - record: application:weir_lag_records:sum
        expr: sum by (application) ({__name__=~"weir_(source|inbox)_lag_records"})
      - alert: WeirFallingBehind
        expr: application:weir_lag_records:sum > 10000 and deriv(application:weir_lag_records:sum[10m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The lag of {{ $labels.application }} is large, and grows"
      - alert: WeirNotReading
        expr: >
          application:weir_lag_records:sum > 0
          and on (application) sum by (application) (rate(weir_commits_total[5m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.application }} has a lag, and commits nothing"
      - alert: WeirLagUnknown
        expr: max by (application) (weir_lag_known) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "No copy of {{ $labels.application }} knows its lag"
