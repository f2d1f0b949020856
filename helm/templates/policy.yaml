{{- if .Values.policy.text }}
{{- if .Values.policy.existingConfigMap }}
  {{- fail "set policy.text or policy.existingConfigMap, not both" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "precedent.fullname" . }}-policy
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
data:
  {{- dict .Values.policy.key .Values.policy.text | toYaml | nindent 2 }}
{{- end }}
