# docs/operations.md says what to do about each alert.
groups:
  - name: decide-totals
    # A new reason or model starts a new series above zero, and rate() misses that first step.
    # These sums exist from each replica's start, so they miss nothing.
    rules:
      - record: outcome:decide_requests:sum
        # A backlog paces itself by 429s, which are no failure.
        expr: sum by (job, instance, workspace, outcome) (decide_requests_total{reason!="low_priority"})
      - record: connection:decide_unpriced:sum
        expr: sum by (job, instance, connection) (decide_unpriced_total)

  - name: decide-alerts
    rules:
      - alert: DecideGatewayDown
        expr: up{job="decide-gateway"} == 0 or absent(up{job="decide-gateway"})
        for: 2m
        labels: {severity: page}
        annotations: {summary: "A gateway replica cannot be scraped"}

      - alert: DecideErrors
        # Callers' own mistakes are left out: they are no reason to wake anyone.
        expr: |
          sum by (workspace) (rate(outcome:decide_requests:sum{outcome=~"upstream|invalid_response|rate_limited"}[5m]))
            / sum by (workspace) (rate(outcome:decide_requests:sum[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 5% of the decisions of {{ $labels.workspace }} fail"}

      - alert: DecideProviderKeyRejected
        expr: sum by (connection) (increase(decide_upstream_attempts_total{outcome="provider_key"}[10m])) > 0
        labels: {severity: page}
        annotations: {summary: "The provider of {{ $labels.connection }} rejects its key, has no credit or blocks every call"}

      - alert: DecideSlow
        expr: |
          histogram_quantile(0.95, sum by (workspace, le) (rate(decide_request_duration_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "One in twenty decisions of {{ $labels.workspace }} takes over 2 s"}

      - alert: DecideConnectionBenched
        expr: min by (connection) (decide_connection_up) == 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "The connection {{ $labels.connection }} keeps failing"}

      - alert: DecideBudgetRunningOut
        expr: |
          min by (workspace) (decide_budget_remaining_usd) > 0
            and min by (workspace) (decide_budget_remaining_usd)
              < 0.1 * max by (workspace) (max_over_time(decide_budget_remaining_usd[1d]))
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.workspace }} has under a tenth left of the budget it had within a day"}

      - alert: DecideBudgetSpent
        expr: min by (workspace) (decide_budget_remaining_usd) == 0
        labels: {severity: page}
        annotations: {summary: "{{ $labels.workspace }} has spent its budget, and its paid calls are refused"}

      - alert: DecideUnsureRising
        expr: |
          (
            sum by (workspace, schema, question) (increase(decide_unsure_total[1h]))
              / (sum by (workspace, schema, question) (increase(decide_confidence_count[1h])) >= 50)
          ) > 0.1 + (
            sum by (workspace, schema, question) (increase(decide_unsure_total[1d] offset 1h))
              / sum by (workspace, schema, question) (increase(decide_confidence_count[1d] offset 1h))
          )
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.question }} in {{ $labels.schema }} is unsure more often than it was"}

      - alert: DecideErrorTargetBroken
        # A replica that has just started may say 0 until it has read the ledger.
        expr: max by (workspace, schema, question) (max_over_time(decide_error_target_broken[2m])) == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.question }} in {{ $labels.schema }} is wrong more often than its max_error allows"
          description: >-
            Read the wrong answers with `decisions --workspace {{ $labels.workspace }} --schema {{ $labels.schema }}
            --audit --disagrees`. Then raise min_confidence to what `calibrate {{ $labels.schema }} --audit --since
            DATE` gives, or roll back the last change of schema or model.

      - alert: DecideAuditsUnlabelled
        expr: max by (workspace, schema, question) (decide_audit_stalled) == 1
        labels: {severity: ticket}
        annotations: {summary: "Nobody labels the audits of {{ $labels.question }} in {{ $labels.schema }}"}

      - alert: DecideReviewQueueLate
        # Half of the default `handoff.within`.
        expr: max by (workspace) (decide_review_oldest_seconds{kind="handoff"}) > 1800
        labels: {severity: page}
        annotations: {summary: "A hand-off of {{ $labels.workspace }} has waited for half an hour"}

      - alert: DecideHandoffsMissed
        expr: sum by (workspace, status) (increase(decide_handoffs_total{status=~"expired|refused"}[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Hand-offs of {{ $labels.workspace }} are being {{ $labels.status }}"}

      - alert: DecideRolloutStopped
        expr: max by (workspace, schema) (decide_rollout_stopped) == 1
        labels: {severity: ticket}
        annotations: {summary: "The rollout of {{ $labels.schema }} in {{ $labels.workspace }} is stopped"}

      - alert: DecideWebhookFailing
        expr: sum by (workspace) (increase(decide_webhook_deliveries_total{outcome!="delivered"}[30m])) > 0
        for: 35m
        labels: {severity: ticket}
        annotations: {summary: "A webhook of {{ $labels.workspace }} keeps failing"}

      - alert: DecideEscalationsFailing
        expr: |
          sum by (workspace) (rate(decide_escalations_total{outcome="failed"}[10m]))
            / sum by (workspace) (rate(decide_escalations_total[10m])) > 0.2
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Over a fifth of the escalations of {{ $labels.workspace }} fail"}

      - alert: DecideModelChanged
        expr: sum by (connection) (increase(decide_model_changes_total[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "The connection {{ $labels.connection }} answers as a new model"}

      - alert: DecideUnpricedCalls
        expr: sum by (connection) (increase(connection:decide_unpriced:sum[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Calls through {{ $labels.connection }} are billed at an unknown price"}

      - alert: DecideLedgerDown
        expr: decide_ledger_up == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} cannot write to the ledger, and keeps its records on disk"}

      - alert: DecideSpoolNotDraining
        expr: decide_ledger_spool_bytes > 0
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: "Records have been waiting on the disk of {{ $labels.instance }} for 15 minutes"}

      - alert: DecideRecordsSetAside
        expr: increase(decide_ledger_set_aside_total[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} has set aside records that the database refuses"}

      - alert: DecideRecordsDropped
        expr: increase(decide_ledger_dropped_total[1h]) > 0
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} has dropped records"}

      - alert: DecideLogLinesDropped
        expr: increase(decide_log_dropped_total[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} drops log lines, as nothing reads them"}

      - alert: DecideBackgroundTaskFailing
        expr: increase(decide_background_failures_total[1h]) > 0
        labels: {severity: ticket}
        annotations: {summary: "The background task {{ $labels.task }} of {{ $labels.instance }} has crashed"}

      - alert: DecideRedisLost
        expr: decide_redis_up == 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} carries on without Redis"}

      - alert: DecideConfigRefused
        expr: decide_config_ok == 0
        for: 2m
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.instance }} refuses the config on disk, and would not start again"}
