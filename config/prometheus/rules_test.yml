# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
group_eval_order: [decide-totals, decide-alerts]

tests:
  - name: a healthy gateway is quiet, whatever its callers get wrong
    interval: 1m
    input_series:
      - {series: 'up{job="decide-gateway",instance="a"}', values: 1x180}
      - {series: 'decide_requests_total{workspace="w",outcome="ok"}', values: 0+100x180}
      - {series: 'decide_requests_total{workspace="w",outcome="upstream"}', values: 0+1x180}
      - {series: 'decide_requests_total{workspace="w",outcome="invalid_request"}', values: 0+100x180}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="2"}', values: 0+99x180}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="4"}', values: 0+100x180}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="+Inf"}', values: 0+100x180}
      - {series: 'decide_connection_up{connection="c"}', values: 1x100 0 1x79}
      - {series: 'decide_budget_remaining_usd{workspace="w"}', values: 1000-1x180}
      - {series: 'decide_unsure_total{workspace="w",schema="s@1",question="q"}', values: 0+30x180}
      - {series: 'decide_confidence_count{workspace="w",schema="s@1",question="q"}', values: 0+100x180}
      - {series: 'decide_unpriced_total{connection="c"}', values: 0x180}
      - {series: 'decide_requests_total{workspace="w",outcome="rate_limited",reason="low_priority"}', values: 0+900x180}
      - {series: 'decide_error_target_broken{workspace="w",schema="s@1",question="q"}', values: 0x180}
      - {series: 'decide_escalations_total{workspace="w",outcome="ok"}', values: 0+9x180}
      - {series: 'decide_escalations_total{workspace="w",outcome="failed"}', values: 0+1x180}
      - {series: 'decide_ledger_spool_bytes{instance="a"}', values: 0x100 5000x5 0x74}
      - {series: 'decide_review_oldest_seconds{workspace="w",kind="handoff"}', values: 300x180}
      - {series: 'decide_review_oldest_seconds{workspace="w",kind="audit"}', values: 5000x180}
      - {series: 'decide_handoffs_total{workspace="w",status="answered"}', values: 0+9x180}
      - {series: 'decide_webhook_deliveries_total{workspace="w",outcome="delivered"}', values: 0+9x180}
      - {series: 'decide_webhook_deliveries_total{workspace="w",outcome="failed"}', values: 0x100 1x79}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', eval_time: 3h, exp_samples: []}

  - name: each fault fires its alert
    interval: 1m
    input_series:
      - {series: 'up{job="decide-gateway",instance="a"}', values: 1x170 0x10}
      - {series: 'decide_requests_total{workspace="w",outcome="ok"}', values: 0+90x180}
      - {series: 'decide_requests_total{workspace="w",outcome="upstream"}', values: 0+10x180}
      - {series: 'decide_upstream_attempts_total{connection="c",outcome="provider_key"}', values: 0x175 1x5}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="2"}', values: 0+80x180}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="4"}', values: 0+100x180}
      - {series: 'decide_request_duration_seconds_bucket{workspace="w",le="+Inf"}', values: 0+100x180}
      - {series: 'decide_connection_up{connection="c"}', values: 1x170 0x10}
      - {series: 'decide_budget_remaining_usd{workspace="w"}', values: 190-1x180}
      - {series: 'decide_budget_remaining_usd{workspace="spent"}', values: 5x170 0x10}
      - {series: 'decide_unsure_total{workspace="w",schema="s@1",question="q"}', values: 0+5x120 640+40x59}
      - {series: 'decide_confidence_count{workspace="w",schema="s@1",question="q"}', values: 0+100x180}
      - {series: 'decide_model_changes_total{connection="c"}', values: 0x170 1x10}
      # One call, to a model that had no series before it.
      - {series: 'decide_unpriced_total{connection="c",model="old"}', values: 0x180}
      - {series: 'decide_unpriced_total{connection="c",model="new"}', values: _x170 1x10}
      - {series: 'decide_ledger_up{instance="a"}', values: 1x170 0x10}
      - {series: 'decide_ledger_dropped_total{instance="a"}', values: 0x175 3x5}
      - {series: 'decide_ledger_spool_bytes{instance="a"}', values: 0x160 5000x20}
      - {series: 'decide_ledger_set_aside_total{instance="a"}', values: 0x175 1x5}
      - {series: 'decide_log_dropped_total{instance="a"}', values: 0x175 40x5}
      - {series: 'decide_background_failures_total{instance="a",task="budgets"}', values: 0x175 1x5}
      # The replica has just restarted.
      - {series: 'decide_error_target_broken{workspace="w",schema="s@1",question="q"}', values: 0x170 1x8 0}
      - {series: 'decide_escalations_total{workspace="w",outcome="ok"}', values: 0+7x180}
      - {series: 'decide_escalations_total{workspace="w",outcome="failed"}', values: 0+3x180}
      - {series: 'decide_audit_stalled{workspace="w",schema="s@1",question="q"}', values: 0x170 1x10}
      - {series: 'decide_review_oldest_seconds{workspace="w",kind="handoff"}', values: 0x140 0+60x40}
      - {series: 'decide_handoffs_total{workspace="w",status="expired"}', values: 0x175 1x5}
      - {series: 'decide_rollout_stopped{workspace="w",schema="s"}', values: 0x170 1x10}
      - {series: 'decide_webhook_deliveries_total{workspace="w",outcome="failed"}', values: 0x130 0+1x50}
      - {series: 'decide_redis_up{instance="a"}', values: 1x170 0x10}
      - {series: 'decide_config_ok{instance="a"}', values: 1x170 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="DecideGatewayDown"}', value: 1}
          - {labels: '{alertname="DecideErrors"}', value: 1}
          - {labels: '{alertname="DecideProviderKeyRejected"}', value: 1}
          - {labels: '{alertname="DecideSlow"}', value: 1}
          - {labels: '{alertname="DecideConnectionBenched"}', value: 1}
          - {labels: '{alertname="DecideBudgetRunningOut"}', value: 1}
          - {labels: '{alertname="DecideBudgetSpent"}', value: 1}
          - {labels: '{alertname="DecideUnsureRising"}', value: 1}
          - {labels: '{alertname="DecideModelChanged"}', value: 1}
          - {labels: '{alertname="DecideUnpricedCalls"}', value: 1}
          - {labels: '{alertname="DecideLedgerDown"}', value: 1}
          - {labels: '{alertname="DecideRecordsDropped"}', value: 1}
          - {labels: '{alertname="DecideSpoolNotDraining"}', value: 1}
          - {labels: '{alertname="DecideRecordsSetAside"}', value: 1}
          - {labels: '{alertname="DecideLogLinesDropped"}', value: 1}
          - {labels: '{alertname="DecideBackgroundTaskFailing"}', value: 1}
          - {labels: '{alertname="DecideErrorTargetBroken"}', value: 1}
          - {labels: '{alertname="DecideEscalationsFailing"}', value: 1}
          - {labels: '{alertname="DecideRedisLost"}', value: 1}
          - {labels: '{alertname="DecideConfigRefused"}', value: 1}
          - {labels: '{alertname="DecideAuditsUnlabelled"}', value: 1}
          - {labels: '{alertname="DecideReviewQueueLate"}', value: 1}
          - {labels: '{alertname="DecideHandoffsMissed"}', value: 1}
          - {labels: '{alertname="DecideRolloutStopped"}', value: 1}
          - {labels: '{alertname="DecideWebhookFailing"}', value: 1}
