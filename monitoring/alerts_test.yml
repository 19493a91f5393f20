# For `promtool test rules`. Each alert has a time at which it is quiet, and one at which it fires. Samples are a minute apart.
rule_files: [alerts.yml]
tests:
  - name: an outage of Kafka
    interval: 1m
    input_series:
      - { series: 'weir_kafka_reachable{application="shop",instance="a"}', values: 1 0 1 0 0 0 }
    alert_rule_test:
      - { alertname: WeirKafkaUnreachable, eval_time: 1m }
      - { alertname: WeirKafkaUnreachable, eval_time: 2m }
      - alertname: WeirKafkaUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, instance: a }
            exp_annotations: { summary: "A copy of shop cannot reach Kafka" }

  - name: a call that does not return
    interval: 1m
    input_series:
      - { series: 'weir_long_call_seconds{application="shop",instance="a",slot="2",step="Charge"}', values: 10+60x5 }
    alert_rule_test:
      - { alertname: WeirCallStuck, eval_time: 1m }
      - alertname: WeirCallStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, instance: a, slot: "2", step: Charge }
            exp_annotations: { summary: "Slot 2 of shop is stuck in the step Charge" }

  - name: one of two copies restores for long
    interval: 1m
    input_series:
      - { series: 'weir_application_slots{application="shop",instance="a"}', values: 4x30 }
      - { series: 'weir_slots{application="shop",instance="a",state="running"}', values: 2x30 }
      - { series: 'weir_slots{application="shop",instance="b",state="running"}', values: 2x14 0x15 }
      - { series: 'weir_slots{application="shop",instance="b",state="restoring"}', values: 0x14 2x15 }
    alert_rule_test:
      - { alertname: WeirSlotsNotRunning, eval_time: 14m }
      - alertname: WeirSlotsNotRunning
        eval_time: 26m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations: { summary: "Some slots of shop have no owner, or are still restoring" }

  - name: all copies are gone, and another application has finished
    interval: 1m
    input_series:
      - { series: 'weir_application_slots{application="shop",instance="a"}', values: 4x10 stale }
      - { series: 'weir_run_failed{application="shop",instance="a"}', values: 0x10 stale }
      - { series: 'weir_application_slots{application="backfill"}', values: 4x10 stale }
      - { series: 'weir_slots{application="backfill",state="finished"}', values: 0x9 4 stale }
    alert_rule_test:
      - { alertname: WeirApplicationGone, eval_time: 10m }
      - alertname: WeirApplicationGone
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations: { summary: "No copy of shop answers" }

  - name: a long pause
    interval: 1m
    input_series:
      - { series: 'weir_step_paused_slots{application="shop",instance="a",step="Charge"}', values: 0x4 1x20 }
    alert_rule_test:
      - { alertname: WeirStepPaused, eval_time: 10m }
      - alertname: WeirStepPaused
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, step: Charge }
            exp_annotations: { summary: "The step Charge of shop is paused for an outage" }

  - name: a watermark stands still, at first with no input
    interval: 1m
    input_series:
      - { series: 'weir_step_held_seconds{application="shop",step="Quiet"}', values: 0+60x60 }
      - { series: 'weir_step_held_seconds{application="shop",instance="a",step="Charge"}', values: 0+60x60 }
      - { series: 'weir_step_records_total{application="shop",instance="a",step="Charge"}', values: 5x30 10+100x30 }
    alert_rule_test:
      - { alertname: WeirWatermarkStuck, eval_time: 30m }
      - alertname: WeirWatermarkStuck
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, step: Charge }
            exp_annotations: { summary: "The step Charge of shop gets records, and its watermark stands still" }

  - name: a run fails
    interval: 1m
    input_series:
      - { series: 'weir_run_failed{application="shop",instance="a"}', values: 0 0 1 }
    alert_rule_test:
      - { alertname: WeirRunFailed, eval_time: 1m }
      - alertname: WeirRunFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop, instance: a }
            exp_annotations: { summary: "A run of shop has failed" }

  - name: a copy and another program start again and again
    interval: 1m
    input_series:
      - { series: 'weir_run_failed{application="shop",instance="a"}', values: 0x10 }
      - { series: 'process_start_time_seconds{instance="a"}', values: 1 1 2 2 3 3 4 4 }
      - { series: 'process_start_time_seconds{instance="other"}', values: 1 2 3 4 5 6 7 8 }
    alert_rule_test:
      - { alertname: WeirCopyRestarting, eval_time: 3m }
      - alertname: WeirCopyRestarting
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "The copy at a starts again and again" }

  - name: a few failures and then many
    interval: 1m
    input_series:
      - { series: 'weir_step_records_total{application="shop",instance="a",step="Charge"}', values: 0+1000x40 }
      - { series: 'weir_step_failures_total{application="shop",instance="a",step="Charge"}', values: 0+1x19 100+100x20 }
    alert_rule_test:
      - { alertname: WeirStepFailing, eval_time: 19m }
      - alertname: WeirStepFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, step: Charge }
            exp_annotations: { summary: "More than 1% of the elements fail in the step Charge of shop" }

  - name: a conviction in a new series
    interval: 1m
    input_series:
      - { series: 'weir_step_convictions_total{application="shop",instance="a",step="Charge"}', values: _x5 1x60 }
    alert_rule_test:
      - { alertname: WeirElementConvicted, eval_time: 2m }
      - { alertname: WeirElementConvicted, eval_time: 50m }
      - alertname: WeirElementConvicted
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop, step: Charge }
            exp_annotations: { summary: "An element has killed shop in the step Charge, and is now a failure" }

  - name: one abort and then many
    interval: 1m
    input_series:
      - { series: 'weir_aborts_total{application="shop",instance="a"}', values: 0 1x10 2+2x10 }
    alert_rule_test:
      - { alertname: WeirCommitsAborting, eval_time: 10m }
      - alertname: WeirCommitsAborting
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop }
            exp_annotations: { summary: "shop keeps going back to its last commit" }

  - name: an old letter
    interval: 1m
    input_series:
      - { series: 'weir_dlq_oldest_pending_age_seconds{topic="dlq"}', values: 14000+60x20 }
    alert_rule_test:
      - { alertname: WeirLettersPending, eval_time: 1m }
      - alertname: WeirLettersPending
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, topic: dlq }
            exp_annotations: { summary: "A dead letter in dlq has been pending for more than four hours" }

  - name: a large lag shrinks and then grows
    interval: 1m
    input_series:
      - { series: 'weir_source_lag_records{application="shop",instance="a",topic="orders",partition="0"}', values: 90000-1000x29 60000+1000x30 }
      - { series: 'weir_inbox_lag_records{application="shop",instance="a",slot="0"}', values: 5x60 }
    alert_rule_test:
      - { alertname: WeirFallingBehind, eval_time: 29m }
      - alertname: WeirFallingBehind
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop }
            exp_annotations: { summary: "The lag of shop is large, and grows" }

  - name: no commit, at first with no lag
    interval: 1m
    input_series:
      - { series: 'weir_source_lag_records{application="shop",instance="a",topic="orders",partition="0"}', values: 0x20 7x20 }
      - { series: 'weir_commits_total{application="shop",instance="a"}', values: 9x41 }
    alert_rule_test:
      - { alertname: WeirNotReading, eval_time: 20m }
      - alertname: WeirNotReading
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: critical, application: shop }
            exp_annotations: { summary: "shop has a lag, and commits nothing" }

  - name: one copy and then both do not know the lag
    interval: 1m
    input_series:
      - { series: 'weir_lag_known{application="shop",instance="a"}', values: 0x40 }
      - { series: 'weir_lag_known{application="shop",instance="b"}', values: 1x19 0x20 }
    alert_rule_test:
      - { alertname: WeirLagUnknown, eval_time: 19m }
      - alertname: WeirLagUnknown
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, application: shop }
            exp_annotations: { summary: "No copy of shop knows its lag" }
