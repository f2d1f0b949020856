{{- if .Values.alerts.enabled }}
{{- $scope := printf "job=%q, namespace=%q" (include "precedent.fullname" .) .Release.Namespace }}
{{- $matchScope := printf "job=%q, namespace=%q" (include "precedent.matchName" .) .Release.Namespace }}
{{- $gateScope := printf "job=%q, namespace=%q" (include "precedent.gateName" .) .Release.Namespace }}
{{- $file := .Files.Get "files/alerts.yaml" | replace `job="precedent-match"` $matchScope | replace `job="precedent-gate"` $gateScope | replace `job="precedent"` $scope | fromYaml }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: precedent
      rules:
        {{- range (first $file.groups).rules }}
        {{- if not (has .alert $.Values.alerts.disabled) }}
        {{- $_ := set .annotations "runbook_url" (printf "%s#%s" $.Values.alerts.runbookUrl (lower .alert)) }}
        {{- $_ := merge .labels (dict "namespace" $.Release.Namespace "job" (include "precedent.fullname" $)) }}
        {{- list . | toYaml | nindent 8 }}
        {{- end }}
        {{- end }}
{{- end }}
