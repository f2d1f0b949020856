{{- if .Values.podDisruptionBudget.enabled }}
{{ include "precedent.disruptionBudget" (list . (include "precedent.selector" . | fromYaml)) }}
{{- end }}
