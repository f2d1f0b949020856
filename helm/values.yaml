# Required: image.repository, brokers and trust. docs/guides/kubernetes.md is the guide.

image:
  # Where you pushed the image that the Dockerfile builds.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # Such as sha256:..., in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Kafka's bootstrap servers, separated by commas.
brokers: ""

# Why answers can be believed: topic-acl if only your escalation service may write the resolved
# topic, or signatures if each answer is signed with one of `keys`.
trust: ""

# The consumer group. Two deployments on one Kafka need different groups and topic prefixes.
group: precedent

# More than the topics' partitions adds only standbys.
replicas: 2

# `precedent match`, which proposes for the bare requests on escalation.requested. See docs/reference/matchers.md.
match:
  enabled: false
  builtin: [exact, within, refused]
  # A program in the image, and its name as a matcher.
  exec: ""
  name: ""
  # Such as --exec-timeout=30s.
  extraArgs: []
  replicas: 1
  # Any other value of this file, for these pods alone: their own `kafka` credentials, which are required if the
  # service has any, and perhaps `image`, `resources` or `extraEnv`.
  overrides: {}

# `precedent review`, the pages on which people answer. See docs/guides/deploying.md.
review:
  enabled: false
  # Where people reach them, such as https://review.example.com.
  url: ""
  replicas: 2
  # A Secret with the keys session-secret and client-secret. It also needs key.pem with trust=signatures, and
  # webhook-url and webhook-secret with the webhook.
  existingSecret: ""
  oidc:
    issuer: ""
    clientId: ""
    # true if the client has no secret.
    publicClient: false
    # Or client_secret_post, if the client was registered with that.
    clientAuth: client_secret_basic
    # The claim that holds a person's userId. docs/reference/sign-in.md has each provider's.
    claim: ""
    # Only those sign in whose claims each have one of these values. Google needs {hd: [example.com]}.
    requiredClaims: {}
    # The scopes that claims of your own need.
    scopes: []
    # A Secret with the provider's CA, if that is private.
    caSecret: ""
    caKey: ca.crt
  sessionLifetime: 8h
  # false if your host issues its humans' grants itself.
  issueGrants: true
  # The user ids of those who may roll matchers back.
  operators: []
  # docs/reference/notifications.md explains these.
  webhook:
    enabled: false
    # Or slack, or teams. Those need no webhook-secret.
    format: plain
    after: 10s
    remindAfter: ""
    announceEnds: false
    interval: 1s
    # A Secret with the receiver's CA, if that is private.
    caSecret: ""
    caKey: ca.crt
  # Some owners' own, such as {finance: {owners: ["human:ann"], format: slack}}. The Secret needs webhook-NAME-url for each,
  # and webhook-NAME-secret for a plain one.
  webhooks: {}
  ingress:
    enabled: false
    className: ""
    annotations: {}
    # The Secret with the certificate for the host in `url`.
    tlsSecret: ""
    # With networkPolicy.enabled, the peers that may reach the pages. Empty admits all.
    from: []
  # Any other value of this file, for these pods alone, as in `match`.
  overrides: {}

# `precedent gate`, which agents ask before each call. It needs `match`. Its limits go under `config.gate`.
gate:
  enabled: false
  # Where agents reach it, such as http://precedent-gate.agents.svc for its Service. It speaks plain HTTP, which
  # `hook` and `mcp` accept only with --plain-http.
  url: ""
  replicas: 2
  # A stopping pod answers its waiting calls with `pending`, and needs up to 13 seconds in all.
  terminationGracePeriodSeconds: 30
  # With networkPolicy.enabled, the peers that may call it. Empty admits all.
  from: []
  # Any other value of this file, for these pods alone, as in `match`.
  overrides: {}

# The policy, from a ConfigMap of yours or as text (--set-file policy.text=policy.toml).
# A change is taken up without a restart.
policy:
  existingConfigMap: ""
  key: policy.toml
  text: ""

# The reviewers' public keys, as a JWKS in a Secret. A change is taken up without a restart.
keys:
  existingSecret: ""
  key: keys.json

# The keys within each Secret default to Strimzi's.
kafka:
  tls:
    # Naming either Secret turns TLS on too.
    enabled: false
    # The CA to trust in place of the system's, such as my-cluster-cluster-ca-cert.
    caSecret: ""
    caKey: ca.crt
    # Our certificate and key, for mutual TLS.
    clientSecret: ""
    certificateKey: user.crt
    privateKeyKey: user.key
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, or AWS_MSK_IAM.
    mechanism: ""
    # For OAUTHBEARER, this is the OIDC client id, and the password is the client secret.
    username: ""
    existingSecret: ""
    passwordKey: password
    # For OAUTHBEARER: the token endpoint, and the CA to trust for it in place of the system's.
    tokenUrl: ""
    tokenCaSecret: ""
    tokenCaKey: ca.crt

# The schema registry.
registry:
  url: ""
  # With a username, the Secret holds a password. Without, it holds a bearer token.
  username: ""
  existingSecret: ""
  key: password
  # With this, the username is an OAuth client id, and the Secret holds the client secret.
  tokenUrl: ""
  caSecret: ""
  caKey: ca.crt

topics:
  # Put before the name of every topic.
  prefix: ""
  # Runs `precedent topics create` as a Job. It changes no topic that exists.
  create: false
  partitions: 6
  # 0 is three, or one for each broker if there are fewer.
  replicationFactor: 0
  # Variables for the Job alone, such as the credentials of a principal that may create topics.
  env: []

# Any other setting of config/precedent.toml, as YAML. It goes in a ConfigMap, so a password is refused here.
# A change restarts the pods.
config:
  log_format: json

# The filter for logs, such as info,precedent=debug.
logLevel: info

# Health and metrics. On an IPv6 cluster, listen on "[::]".
http:
  address: 0.0.0.0
  port: 9464

# The replica. Without a volume, each new pod reads the resolved topic from its start.
# Kubernetes refuses a change to these on an existing StatefulSet.
persistence:
  enabled: true
  size: 5Gi
  # Empty takes the cluster's default.
  storageClass: ""

# Every pod holds all answers in memory: docs/performance.md gives the sizes.
resources:
  requests:
    cpu: 250m
    memory: 1Gi
  limits:
    memory: 1Gi

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Runs `precedent audit verify` as a CronJob, whose Job fails if it finds a fault. See docs/guides/auditing.md.
verify:
  enabled: false
  schedule: "17 3 * * *"
  # How far back each run looks. Keep it within the topics' retention. Empty is all history.
  since: 7d
  # Variables for the Job alone, such as the credentials of the role `auditor`.
  env: []

# These two need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
  # Where docs/reference/operations.md can be read.
  runbookUrl: docs/reference/operations.md
  # Names of alerts to leave out.
  disabled: []

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # The peers that may reach the HTTP port. Empty admits none.
  ingressFrom: []
  # Rules for Kafka, the registry and the token endpoint. With any, all else but DNS is refused.
  egress: []

# The chart makes no ServiceAccount, and mounts no token.
serviceAccountName: ""

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the pods over nodes where it can.
topologySpreadConstraints: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
