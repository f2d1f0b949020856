{{- /* `precedent match`. It uses the service's templates, with `match.overrides` laid over the values. */}}
{{- if .Values.match.enabled }}
{{- $match := .Values.match }}
{{- $values := mergeOverwrite (deepCopy .Values) (deepCopy $match.overrides) }}
{{- include "precedent.requireOwnPrincipal" (list "match" $values .Values "the service's may write grants") }}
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
{{ include "precedent.deployment" (list . $selector $match.replicas) }}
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
          {{- include "precedent.probes" "http" | nindent 10 }}
{{- end }}
{{- end }}
