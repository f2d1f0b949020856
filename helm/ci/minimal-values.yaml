image:
  repository: registry.example.com/precedent
brokers: kafka:9092
trust: topic-acl
