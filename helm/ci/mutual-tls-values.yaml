# A KafkaUser with tls authentication, signed answers, and no volumes.
image:
  repository: registry.example.com/precedent
brokers: my-cluster-kafka-bootstrap:9093
trust: signatures
keys:
  existingSecret: reviewer-keys
kafka:
  tls:
    caSecret: my-cluster-cluster-ca-cert
    clientSecret: precedent
persistence:
  enabled: false
podDisruptionBudget:
  enabled: false
networkPolicy:
  enabled: true
