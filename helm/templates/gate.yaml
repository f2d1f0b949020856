{{- /* `precedent gate`. It uses the service's templates, with `gate.overrides` laid over the values. */}}
{{- if .Values.gate.enabled }}
{{- $gate := .Values.gate }}
{{- $settings := dict "gate" (dict "listen" (printf "%s:8090" .Values.http.address)) }}
{{- with .Values.review.url }}
  {{- $_ := set $settings "review" (dict "url" .) }}
{{- end }}
{{- $values := mergeOverwrite (deepCopy .Values) (dict "config" $settings) (deepCopy $gate.overrides) }}
{{- include "precedent.requireOwnPrincipal" (list "gate" $values .Values "the service's may write grants") }}
{{- range $name, $why := dict "match" "a matcher may not read the orders" "review" "the review page's may write answers" }}
  {{- $other := get $.Values $name }}
  {{- if $other.enabled }}
    {{- $theirs := mergeOverwrite (deepCopy $.Values) (deepCopy $other.overrides) }}
    {{- include "precedent.requireOwnPrincipal" (list "gate" $values $theirs $why) }}
  {{- end }}
{{- end }}
{{- $_ := set $values "fullnameOverride" (include "precedent.gateName" .) }}
{{- if and .Values.policy.text (not $values.policy.existingConfigMap) }}
  {{- $_ := set $values.policy "existingConfigMap" (print (include "precedent.fullname" .) "-policy") }}
{{- end }}
{{- $selector := set (include "precedent.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "gate" }}
{{- with dict "Values" $values "Release" .Release "Chart" .Chart }}
apiVersion: v1
kind: Service
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
---
{{ include "precedent.deployment" (list . $selector $gate.replicas) }}
      terminationGracePeriodSeconds: {{ $gate.terminationGracePeriodSeconds }}
      {{- include "precedent.spread" (list $gate.overrides $selector) | nindent 6 }}
      containers:
        - args: [gate]
          {{- include "precedent.container" . | nindent 10 }}
            - {name: RUST_LOG, value: {{ quote .Values.logLevel }}}
          ports:
            - {name: http, containerPort: 8090}
          {{- include "precedent.probes" "http" | nindent 10 }}
          {{- include "precedent.drain" $.Capabilities | nindent 10 }}
{{- if .Values.podDisruptionBudget.enabled }}
---
{{ include "precedent.disruptionBudget" (list . $selector) }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
{{ include "precedent.admit" (list . $selector "http" $gate.from) }}
{{- end }}
{{- end }}
{{- end }}
