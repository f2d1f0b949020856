# The gate, with the matchers that it needs. Each process has a principal of its own.
image: {repository: registry.example.com/precedent}
brokers: kafka.example.com:9093
trust: topic-acl
policy:
  text: |
    [adapters]
    files = ["read", "write"]
kafka:
  tls: {enabled: true}
  sasl: {mechanism: SCRAM-SHA-512, username: precedent, existingSecret: precedent}
match:
  enabled: true
  overrides:
    kafka:
      sasl: {username: precedent-match, existingSecret: precedent-match}
gate:
  enabled: true
  url: http://precedent-gate.agents.svc
  from:
    - podSelector:
        matchLabels: {role: agent}
  overrides:
    kafka:
      sasl: {username: precedent-gate, existingSecret: precedent-gate}
config:
  gate: {max_waiting: 50}
networkPolicy: {enabled: true}
serviceMonitor: {enabled: true}
alerts: {enabled: true}
