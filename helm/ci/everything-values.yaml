# OIDC, Avro, and every optional resource.
image:
  repository: registry.example.com/precedent
  tag: "0.1.0"
  pullSecrets: [registry]
brokers: kafka-0.example.com:9093,kafka-1.example.com:9093
trust: topic-acl
replicas: 3
match:
  enabled: true
  exec: python3 /matchers/newest.py
  name: newest-v1
  extraArgs: [--exec-timeout=30s]
  overrides:
    image: {repository: registry.example.com/precedent-python}
    kafka:
      sasl: {username: precedent-match, existingSecret: match-oidc-client}
policy:
  text: |
    version = 1

    [matchers.same-question-v1]
    mode = "shadow"
kafka:
  tls:
    enabled: true
  sasl:
    mechanism: OAUTHBEARER
    tokenUrl: https://login.example.com/oauth2/token
    tokenCaSecret: internal-ca
    username: precedent
    existingSecret: oidc-client
registry:
  url: https://schemas.example.com
  tokenUrl: https://login.example.com/oauth2/token
  username: precedent
  existingSecret: schema-registry
  caSecret: internal-ca
topics:
  prefix: staging.
  create: true
  replicationFactor: 3
  env:
    - {name: PRECEDENT_KAFKA_SASL_OAUTHBEARER_SCOPE, value: admin}
config:
  authority:
    max_request_age: 2d
    max_grant_lifetime: 12h
    max_live_grants: 250
  topics:
    verdicts: escalation.verdicts
  undo:
    max_deletions: 1000000
  wire:
    commands: avro
    registry:
      auto_register: false
      headers: {target-sr-cluster: lsrc-123}
  kafka:
    session.timeout.ms: 10000
persistence:
  storageClass: ssd
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
alerts:
  enabled: true
  labels: {release: prometheus}
dashboard:
  enabled: true
networkPolicy:
  enabled: true
  ingressFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    - ports: [{port: 9093}, {port: 443}]
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations:
  - {key: dedicated, operator: Exists}
extraEnv:
  - {name: PRECEDENT_KAFKA_CLIENT_RACK, value: zone-a}
extraVolumes:
  - name: schemas
    configMap: {name: writer-schemas}
extraVolumeMounts:
  - {name: schemas, mountPath: /schemas}
verify:
  enabled: true
  env:
    - {name: PRECEDENT_KAFKA_CLIENT_ID, value: auditor}
