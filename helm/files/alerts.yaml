# Plain Prometheus rules for the scrape jobs "precedent", "precedent-match" and "precedent-gate".
# The chart narrows them to its release.
groups:
  - name: precedent
    rules:
      - alert: PrecedentDown
        expr: absent(precedent_ready{job="precedent"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No instance is ready. Nothing is being decided or revoked."
          runbook_url: docs/reference/operations.md#precedentdown

      - alert: PrecedentStalled
        expr: max by (instance) (precedent_ready{job="precedent"}) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Nothing is being decided in its partitions, and revocations may wait too."
          runbook_url: docs/reference/operations.md#precedentstalled

      - alert: PrecedentInstanceGone
        expr: up{job="precedent"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook_url: docs/reference/operations.md#precedentinstancegone

      - alert: PrecedentFallingBehind
        expr: sum(precedent_proposal_lag{job="precedent"}) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "About {{ $value }} proposals are waiting."
          runbook_url: docs/reference/operations.md#precedentfallingbehind

      - alert: PrecedentSlowDecisions
        expr: histogram_quantile(0.99, sum by (le) (rate(precedent_decision_seconds_bucket{job="precedent"}[5m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One proposal in a hundred waits {{ $value | humanizeDuration }} or more."
          runbook_url: docs/reference/operations.md#precedentslowdecisions

      - alert: PrecedentTransactionsFailing
        expr: sum by (instance) (increase(precedent_transactions_total{job="precedent", result!="committed"}[10m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Transactions of {{ $labels.instance }} keep failing."
          runbook_url: docs/reference/operations.md#precedenttransactionsfailing

      - alert: PrecedentUnreadableAnswers
        expr: max(precedent_replica_doubtful_rows{job="precedent", kind="unreadable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} answers can't be read, so allows are held for their owners, or for everyone."
          runbook_url: docs/reference/operations.md#precedentunreadableanswers

      - alert: PrecedentDoubtfulAnswers
        expr: max(precedent_replica_doubtful_rows{job="precedent", kind="doubtful"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} requests have answers that contradict each other."
          runbook_url: docs/reference/operations.md#precedentdoubtfulanswers

      - alert: PrecedentAnswersMissing
        expr: max(precedent_answers_missing{job="precedent"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Many answers vanished at once, so allows are held until an operator confirms."
          runbook_url: docs/reference/operations.md#precedentanswersmissing

      - alert: PrecedentGrantsAwaitConfirmation
        expr: sum(precedent_grants_awaiting_confirmation{job="precedent"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} grants or denials still stand, though their answers vanished all at once."
          runbook_url: docs/reference/operations.md#precedentgrantsawaitconfirmation

      - alert: PrecedentGrantLimitReached
        expr: sum by (reason) (increase(precedent_grant_limit_holds_total{job="precedent"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "An agent has reached a limit on its grants, and allows are held with {{ $labels.reason }}."
          runbook_url: docs/reference/operations.md#precedentgrantlimitreached

      - alert: PrecedentRulesOutdated
        expr: precedent_rules_outdated{job="precedent"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a changed policy or key file that is bad or may be half written. The old one is in force."
          runbook_url: docs/reference/operations.md#precedentrulesoutdated

      - alert: PrecedentReplicaRebuilt
        expr: time() - (precedent_replica_last_rebuild_timestamp_seconds{job="precedent"} > 0) < 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} discarded its replica and read the answers again."
          runbook_url: docs/reference/operations.md#precedentreplicarebuilt

      - alert: PrecedentDeadLetters
        expr: sum(increase(precedent_dead_letters_total{job="precedent"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Proposals are going to the dead-letter topic."
          runbook_url: docs/reference/operations.md#precedentdeadletters

      - alert: PrecedentMatchStalled
        expr: precedent_ready{job="precedent-match"} == 0 or up{job="precedent-match"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not proposing, so its requests stay with their humans."
          runbook_url: docs/reference/operations.md#precedentmatchstalled

      - alert: PrecedentMatchFailing
        expr: |-
          sum(increase(precedent_match_program_failures_total{job="precedent-match"}[15m])) > 0
          or sum(increase(precedent_match_requests_total{job="precedent-match", result="dead_lettered"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A matcher's program is failing, or requests are going to the dead-letter topic."
          runbook_url: docs/reference/operations.md#precedentmatchfailing

      - alert: PrecedentMatcherOverreaching
        expr: |-
          sum by (matcher) (increase(precedent_verdicts_total{job="precedent", outcome="inadmissible"}[30m])) > 20
          and
          sum by (matcher) (increase(precedent_verdicts_total{job="precedent", outcome="inadmissible"}[30m]))
            > sum by (matcher) (increase(precedent_verdicts_total{job="precedent"}[30m])) / 2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most of one matcher's proposals are inadmissible."
          runbook_url: docs/reference/operations.md#precedentmatcheroverreaching

      - alert: PrecedentRevocationSurge
        expr: sum by (cause) (increase(precedent_revocations_total{job="precedent", cause!="matcher_revoked"}[10m])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Many grants were revoked in ten minutes, with the cause {{ $labels.cause }}."
          runbook_url: docs/reference/operations.md#precedentrevocationsurge

      # It is silent where no gate has been scraped in the last hour.
      - alert: PrecedentGateDown
        expr: count(last_over_time(up{job="precedent-gate"}[1h])) unless count(precedent_ready{job="precedent-gate"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of the gate is ready, so every agent's calls are denied."
          runbook_url: docs/reference/operations.md#precedentgatedown

      - alert: PrecedentGateStalled
        expr: precedent_ready{job="precedent-gate"} == 0 or up{job="precedent-gate"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready, and lets no call through."
          runbook_url: docs/reference/operations.md#precedentgatestalled

      - alert: PrecedentGateUnavailable
        expr: sum(increase(precedent_gate_calls_total{job="precedent-gate", outcome="unavailable"}[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Calls keep being denied because the gate can't judge or record them."
          runbook_url: docs/reference/operations.md#precedentgateunavailable

      - alert: PrecedentGateUndecided
        expr: sum(increase(precedent_gate_undecided_total{job="precedent-gate"}[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Calls that an approval covers are not being decided in time, so their agents are stopped."
          runbook_url: docs/reference/operations.md#precedentgateundecided

      - alert: PrecedentGateSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(precedent_gate_call_seconds_bucket{job="precedent-gate"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One call in a hundred takes {{ $value | humanizeDuration }} or more, with no wait for a human."
          runbook_url: docs/reference/operations.md#precedentgateslow

      - alert: PrecedentGateTurningCallsAway
        expr: sum by (outcome) (increase(precedent_gate_calls_total{job="precedent-gate", outcome=~"limited|rejected"}[15m])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Many calls were {{ $labels.outcome }} in a quarter of an hour."
          runbook_url: docs/reference/operations.md#precedentgateturningcallsaway
