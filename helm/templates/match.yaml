{{- /* `precedent match`. It uses the service's templates, with `match.overrides` laid over the values. */}}
{{- if .Values.match.enabled }}
{{- $match := .Values.match }}
{{- $values := mergeOverwrite (deepCopy .Values) (deepCopy $match.overrides) }}
{{- $sasl := .Values.kafka.sasl.existingSecret }}
{{- $tls := .Values.kafka.tls.clientSecret }}
{{- if or (and $sasl (eq $sasl $values.kafka.sasl.existingSecret)) (and $tls (eq $tls $values.kafka.tls.clientSecret)) }}
  {{- fail "set match.overrides.kafka to a principal of its own: the service's may write grants" }}
{{- end }}
{{- if and (eq .Values.kafka.sasl.mechanism "AWS_MSK_IAM") (eq .Values.serviceAccountName $values.serviceAccountName) }}
  {{- fail "set match.overrides.serviceAccountName to a role of its own: the service's may write grants" }}
{{- end }}
{{- if not (or $match.builtin $match.exec) }}
  {{- fail "set match.builtin or match.exec" }}
{{- end }}
{{- $_ := set $values "fullnameOverride" (include "precedent.matchName" .) }}
{{- if and .Values.policy.text (not $values.policy.existingConfigMap) }}
  {{- $_ := set $values.policy "existingConfigMap" (print (include "precedent.fullname" .) "-policy") }}
{{- end }}
{{- $selector := set (include "precedent.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "match" }}
{{- with dict "Values" $values "Release" .Release "Chart" .Chart }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
data:
  precedent.toml: |
    {{- include "precedent.config" . | trim | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.http.port }}, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  replicas: {{ $match.replicas }}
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
      containers:
        - args:
            - match
            {{- with $match.builtin }}
            - --builtin={{ join "," . }}
            {{- end }}
            {{- with $match.exec }}
            - {{ print "--exec=" . | quote }}
            - {{ print "--name=" (required "match.exec needs match.name" $match.name) | quote }}
            {{- end }}
            {{- range $match.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- include "precedent.container" . | nindent 10 }}
            - {name: RUST_LOG, value: {{ quote .Values.logLevel }}}
          ports:
            - {name: http, containerPort: {{ .Values.http.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
{{- end }}
{{- end }}
