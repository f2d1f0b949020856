{{/* precedent.toml: the chart's own values, with `config` laid over them. */}}
{{- define "precedent.config" -}}
{{- $trust := required "set trust: topic-acl if only your escalation service may write the answers, or signatures" .Values.trust -}}
{{- $authority := dict "trust" $trust -}}
{{- if or .Values.policy.existingConfigMap .Values.policy.text -}}
  {{- $_ := set $authority "policy" "/etc/precedent/policy/policy.toml" -}}
{{- end -}}
{{- if ne (eq .Values.trust "signatures") (not (empty .Values.keys.existingSecret)) -}}
  {{- fail "trust=signatures and keys.existingSecret go together: set both or neither" -}}
{{- else if .Values.keys.existingSecret -}}
  {{- $_ := set $authority "keys" "/etc/precedent/keys/keys.json" -}}
{{- end -}}
{{- $own := dict
  "version" 1
  "brokers" (required "set brokers to Kafka's bootstrap servers" .Values.brokers)
  "group" .Values.group
  "authority" $authority
  "kafka" (include "precedent.kafka" .Values.kafka | fromYaml)
  "wire" (dict "registry" (include "precedent.registry" .Values.registry | fromYaml)) -}}
{{- if .Values.gate.enabled -}}
  {{- /* The review page and `precedent agents add` show it beside a new token. */ -}}
  {{- $_ := set $own "gate" (dict "url" (required "set gate.url to where agents reach the gate" .Values.gate.url)) -}}
{{- end -}}
{{- $toml := include "precedent.toml" (list "" (mergeOverwrite $own (deepCopy .Values.config))) -}}
{{- with regexFind `(?m)^\S*\.\W?(password|secret|client_secret|token|key\.pem|jaas\.config)"? =` $toml -}}
  {{- fail (printf "config.%s would put a secret in a ConfigMap: use an existingSecret, or from_env with extraEnv" (trimSuffix " =" .)) -}}
{{- end -}}
{{- $toml -}}
{{- end }}

{{- define "precedent.kafka" -}}
{{- $tls := or .tls.enabled .tls.caSecret .tls.clientSecret -}}
{{- if eq .sasl.mechanism "AWS_MSK_IAM" }}
security.protocol: SASL_SSL
sasl.mechanism: OAUTHBEARER
sasl.oauthbearer.method: aws-msk-iam
{{- else if .sasl.mechanism }}
{{- if not (and .sasl.username .sasl.existingSecret) }}
  {{- fail "kafka.sasl.mechanism needs kafka.sasl.username and kafka.sasl.existingSecret" }}
{{- end }}
security.protocol: {{ if $tls }}SASL_SSL{{ else }}SASL_PLAINTEXT{{ end }}
sasl.mechanism: {{ .sasl.mechanism }}
{{- if eq .sasl.mechanism "OAUTHBEARER" }}
sasl.oauthbearer.method: oidc
sasl.oauthbearer.token.endpoint.url: {{ required "OAUTHBEARER needs kafka.sasl.tokenUrl" .sasl.tokenUrl | quote }}
sasl.oauthbearer.client.id: {{ .sasl.username | quote }}
sasl.oauthbearer.client.secret.from_file: /etc/precedent/sasl/password
{{- else }}
sasl.username: {{ .sasl.username | quote }}
sasl.password.from_file: /etc/precedent/sasl/password
{{- end }}
{{- else if or .sasl.username .sasl.existingSecret }}
  {{- fail "set kafka.sasl.mechanism, or the credentials would go unused" }}
{{- else if $tls }}
security.protocol: SSL
{{- end }}
{{- if .tls.caSecret }}
ssl.ca.location: /etc/precedent/ca/ca.crt
{{- end }}
{{- if .sasl.tokenCaSecret }}
https.ca.location: /etc/precedent/token-ca/ca.crt
{{- end }}
{{- if .tls.clientSecret }}
ssl.certificate.location: /etc/precedent/user/user.crt
ssl.key.location: /etc/precedent/user/user.key
{{- end }}
{{- end }}

{{- define "precedent.registry" -}}
{{- with .url }}
url: {{ quote . }}
{{- end }}
{{- if .tokenUrl }}
{{- if not (and .username .existingSecret) }}
  {{- fail "registry.tokenUrl needs registry.username and registry.existingSecret" }}
{{- end }}
oauth:
  token_url: {{ quote .tokenUrl }}
  client_id: {{ quote .username }}
  client_secret: {from_file: /etc/precedent/registry/secret}
{{- else }}
{{- with .username }}
username: {{ quote . }}
{{- end }}
{{- if .existingSecret }}
{{ if .username }}password{{ else }}token{{ end }}: {from_file: /etc/precedent/registry/secret}
{{- end }}
{{- end }}
{{- if .caSecret }}
ca_file: /etc/precedent/registry-ca/ca.crt
{{- end }}
{{- end }}

{{/* A prefix and a map, as dotted keys. Helm's toToml would write the 10 of a values file as 10.0. */}}
{{- define "precedent.toml" -}}
{{- $prefix := first . -}}
{{- range $name, $value := last . -}}
  {{- $key := print $prefix (regexMatch "^[A-Za-z0-9_]+$" $name | ternary $name (toJson $name)) -}}
  {{- if kindIs "map" $value -}}
    {{- include "precedent.toml" (list (print $key ".") $value) -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- printf "%s = %s\n" $key (toRawJson $value) -}}
  {{- end -}}
{{- end -}}
{{- end }}
