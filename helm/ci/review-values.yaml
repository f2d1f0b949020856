image: {repository: registry.example.com/precedent}
brokers: kafka.example.com:9092
trust: signatures
keys: {existingSecret: reviewers}
networkPolicy: {enabled: true}
review:
  enabled: true
  url: https://review.example.com
  existingSecret: precedent-review
  oidc:
    issuer: https://login.example.com
    clientId: precedent
    claim: email
    requiredClaims: {groups: [staff]}
    caSecret: company-ca
  operators: [dee@example.com]
  webhook: {enabled: true, caSecret: chat-ca, caKey: root.pem}
  webhooks:
    finance: {owners: ["group:finance"], format: slack, remindAfter: 1h}
  ingress: {enabled: true, className: nginx, tlsSecret: review-tls}
