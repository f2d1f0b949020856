{{/* What the processes that run apart from the service share: match, review and gate. */}}

{{/* Takes a process's name, its values, another's values, and why the two may not have the same rights in Kafka. */}}
{{- define "precedent.requireOwnPrincipal" -}}
{{- $name := index . 0 }}
{{- $own := index . 1 }}
{{- $other := index . 2 }}
{{- $sasl := $other.kafka.sasl.existingSecret }}
{{- $tls := $other.kafka.tls.clientSecret }}
{{- if or (and $sasl (eq $sasl $own.kafka.sasl.existingSecret)) (and $tls (eq $tls $own.kafka.tls.clientSecret)) }}
  {{- fail (printf "set %s.overrides.kafka to a principal of its own: %s" $name (last .)) }}
{{- end }}
{{- if and (eq $other.kafka.sasl.mechanism "AWS_MSK_IAM") (eq $other.serviceAccountName $own.serviceAccountName) }}
  {{- fail (printf "set %s.overrides.serviceAccountName to a role of its own: %s" $name (last .)) }}
{{- end }}
{{- end }}

{{/* Takes a context, a selector and a number of replicas. It gives a ConfigMap, and a Deployment short of its containers. */}}
{{- define "precedent.deployment" -}}
{{- $selector := index . 1 }}
{{- $replicas := index . 2 }}
{{- with first . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
data:
  precedent.toml: |
    {{- include "precedent.config" . | trim | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (deepCopy $selector) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "precedent.config" . | sha256sum) }}
        {{- merge $checksum .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "precedent.pod" . | nindent 6 }}
        - name: state
          emptyDir: {}
{{- end }}
{{- end }}

{{/* Takes a port's name. */}}
{{- define "precedent.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: {{ . }}}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 3
  failureThreshold: 2
{{- end }}

{{/* Takes a process's overrides and its selector. It spreads the pods over nodes. */}}
{{- define "precedent.spread" -}}
topologySpreadConstraints:
  {{- with (first .).topologySpreadConstraints }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- toYaml (last .) | nindent 8 }}
  {{- end }}
{{- end }}

{{/* Takes the cluster's capabilities. Requests go on arriving until every node knows that a pod is leaving. */}}
{{- define "precedent.drain" -}}
lifecycle:
  preStop:
    {{- if semverCompare ">=1.30-0" .KubeVersion.Version }}
    sleep: {seconds: 5}
    {{- else }}
    exec: {command: [sleep, "5"]}
    {{- end }}
{{- end }}

{{/* Takes a context, a selector, a port's name and the peers that may reach it. With no peers, all may. */}}
{{- define "precedent.admit" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "precedent.metadata" (first .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml (index . 1) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: {{ index . 2 }}, protocol: TCP}
      {{- with last . }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
