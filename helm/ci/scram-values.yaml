# A Strimzi cluster called my-cluster, and a KafkaUser called precedent with scram-sha-512.
image:
  repository: registry.example.com/precedent
brokers: my-cluster-kafka-bootstrap:9093
trust: topic-acl
kafka:
  tls:
    caSecret: my-cluster-cluster-ca-cert
  sasl:
    mechanism: SCRAM-SHA-512
    username: precedent
    existingSecret: precedent
policy:
  existingConfigMap: agent-policy
