# For `promtool test rules`: half an hour of a sound instance, and then of one with every fault.
rule_files: [../../helm/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'precedent_ready{job="precedent"}', values: 1x30}
      - {series: 'up{job="precedent"}', values: 1x30}
      - {series: 'precedent_proposal_lag{job="precedent"}', values: 0 5000 0x28}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="1"}', values: 0+60x30}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="32"}', values: 0+60x30}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="+Inf"}', values: 0+60x30}
      - {series: 'precedent_transactions_total{job="precedent", result="committed"}', values: 0+60x30}
      - {series: 'precedent_transactions_total{job="precedent", result="aborted"}', values: 0x20 2x9}
      - {series: 'precedent_replica_doubtful_rows{job="precedent", kind="unreadable"}', values: 0x30}
      - {series: 'precedent_replica_doubtful_rows{job="precedent", kind="doubtful"}', values: 0x30}
      - {series: 'precedent_grants_awaiting_confirmation{job="precedent"}', values: 0x30}
      - {series: 'precedent_answers_missing{job="precedent"}', values: 0x30}
      - {series: 'precedent_grant_limit_holds_total{job="precedent", reason="too_many_grants"}', values: 0x5 4x24}
      - {series: 'precedent_grant_limit_holds_total{job="precedent", reason="over_budget"}', values: 0x30}
      - {series: 'precedent_rules_outdated{job="precedent"}', values: 0x30}
      - {series: 'precedent_replica_last_rebuild_timestamp_seconds{job="precedent"}', values: 0x30}
      - {series: 'precedent_dead_letters_total{job="precedent"}', values: 3x30}
      - {series: 'precedent_ready{job="precedent-match"}', values: 1x30}
      - {series: 'precedent_match_program_failures_total{job="precedent-match", reason="slow"}', values: 2x30}
      - {series: 'precedent_match_requests_total{job="precedent-match", result="unmatched"}', values: 0+60x30}
      - {series: 'precedent_verdicts_total{job="precedent", matcher="m", outcome="allowed"}', values: 0+60x30}
      - {series: 'precedent_verdicts_total{job="precedent", matcher="m", outcome="inadmissible"}', values: 0+9x30}
      - {series: 'precedent_revocations_total{job="precedent", cause="matcher_revoked"}', values: 0+99x30}
      - {series: 'precedent_revocations_total{job="precedent", cause="answer_withdrawn"}', values: 0+1x30}
      - {series: 'up{job="precedent-gate"}', values: 1x30}
      - {series: 'precedent_ready{job="precedent-gate"}', values: 1x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="denied"}', values: 0+60x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="unavailable"}', values: 0x26 9x3}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="limited"}', values: 0+1x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="rejected"}', values: 0+1x30}
      - {series: 'precedent_gate_undecided_total{job="precedent-gate"}', values: 0x26 9x3}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="0.128"}', values: 0+60x30}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="4.096"}', values: 0+60x30}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="+Inf"}', values: 0+60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - interval: 1m
    input_series:
      - {series: 'precedent_ready{job="precedent"}', values: 0x30}
      - {series: 'up{job="precedent"}', values: 0x30}
      - {series: 'precedent_proposal_lag{job="precedent"}', values: 5000x30}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="1"}', values: 0x30}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="32"}', values: 0+60x30}
      - {series: 'precedent_decision_seconds_bucket{job="precedent", le="+Inf"}', values: 0+60x30}
      - {series: 'precedent_transactions_total{job="precedent", result="committed"}', values: 0x30}
      - {series: 'precedent_transactions_total{job="precedent", result="aborted"}', values: 0+5x30}
      - {series: 'precedent_replica_doubtful_rows{job="precedent", kind="unreadable"}', values: 1x30}
      - {series: 'precedent_replica_doubtful_rows{job="precedent", kind="doubtful"}', values: 1x30}
      - {series: 'precedent_grants_awaiting_confirmation{job="precedent"}', values: 12x30}
      - {series: 'precedent_answers_missing{job="precedent"}', values: 1x30}
      - {series: 'precedent_grant_limit_holds_total{job="precedent", reason="too_many_grants"}', values: 0+2x30}
      - {series: 'precedent_grant_limit_holds_total{job="precedent", reason="over_budget"}', values: 0x20 1x9}
      - {series: 'precedent_rules_outdated{job="precedent"}', values: 1x30}
      # Rebuilt as its pod starts, before the first scrape.
      - {series: 'precedent_replica_last_rebuild_timestamp_seconds{job="precedent"}', values: _x20 1190x10}
      - {series: 'precedent_dead_letters_total{job="precedent"}', values: 0x20 1x9}
      - {series: 'precedent_ready{job="precedent-match"}', values: 0x30}
      - {series: 'precedent_match_program_failures_total{job="precedent-match", reason="slow"}', values: 0x20 1x9}
      - {series: 'precedent_verdicts_total{job="precedent", matcher="m", outcome="allowed"}', values: 0+1x30}
      - {series: 'precedent_verdicts_total{job="precedent", matcher="m", outcome="inadmissible"}', values: 0+9x30}
      - {series: 'precedent_revocations_total{job="precedent", cause="matcher_revoked"}', values: 0x30}
      - {series: 'precedent_revocations_total{job="precedent", cause="answer_withdrawn"}', values: 0+99x30}
      - {series: 'up{job="precedent-gate"}', values: 1x30}
      - {series: 'precedent_ready{job="precedent-gate"}', values: 0x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="denied"}', values: 0+60x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="unavailable"}', values: 0+1x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="limited"}', values: 0+60x30}
      - {series: 'precedent_gate_calls_total{job="precedent-gate", outcome="rejected"}', values: 0+60x30}
      - {series: 'precedent_gate_undecided_total{job="precedent-gate"}', values: 0+1x30}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="0.128"}', values: 0x30}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="4.096"}', values: 0+60x30}
      - {series: 'precedent_gate_call_seconds_bucket{job="precedent-gate", le="+Inf"}', values: 0+60x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PrecedentDown"}', value: 1}
          - {labels: '{alertname="PrecedentStalled"}', value: 1}
          - {labels: '{alertname="PrecedentInstanceGone"}', value: 1}
          - {labels: '{alertname="PrecedentFallingBehind"}', value: 1}
          - {labels: '{alertname="PrecedentSlowDecisions"}', value: 1}
          - {labels: '{alertname="PrecedentTransactionsFailing"}', value: 1}
          - {labels: '{alertname="PrecedentUnreadableAnswers"}', value: 1}
          - {labels: '{alertname="PrecedentDoubtfulAnswers"}', value: 1}
          - {labels: '{alertname="PrecedentGrantsAwaitConfirmation"}', value: 1}
          - {labels: '{alertname="PrecedentAnswersMissing"}', value: 1}
          - {labels: '{alertname="PrecedentGrantLimitReached"}', value: 2}
          - {labels: '{alertname="PrecedentRulesOutdated"}', value: 1}
          - {labels: '{alertname="PrecedentReplicaRebuilt"}', value: 1}
          - {labels: '{alertname="PrecedentDeadLetters"}', value: 1}
          - {labels: '{alertname="PrecedentMatchStalled"}', value: 1}
          - {labels: '{alertname="PrecedentMatchFailing"}', value: 1}
          - {labels: '{alertname="PrecedentMatcherOverreaching"}', value: 1}
          - {labels: '{alertname="PrecedentRevocationSurge"}', value: 1}
          - {labels: '{alertname="PrecedentGateDown"}', value: 1}
          - {labels: '{alertname="PrecedentGateStalled"}', value: 1}
          - {labels: '{alertname="PrecedentGateUnavailable"}', value: 1}
          - {labels: '{alertname="PrecedentGateUndecided"}', value: 1}
          - {labels: '{alertname="PrecedentGateSlow"}', value: 1}
          - {labels: '{alertname="PrecedentGateTurningCallsAway"}', value: 2}
  # A gate whose pods have all gone is down. Where there never was one, nothing is wrong.
  - interval: 1m
    input_series:
      - {series: 'up{job="precedent-gate"}', values: _x10 1x5 stale}
      - {series: 'precedent_ready{job="precedent-gate"}', values: _x10 1x5 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertname=~"PrecedentGate.*"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertname=~"PrecedentGate.*", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PrecedentGateDown"}', value: 1}
