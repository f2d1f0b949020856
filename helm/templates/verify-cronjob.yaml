{{- if .Values.verify.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- /* A CronJob's name has at most 52 characters. */}}
  name: {{ include "precedent.fullname" . | trunc 45 | trimSuffix "-" }}-verify
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.verify.schedule }}
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      backoffLimit: 3
      {{- /* Status 1 is a fault and 3 is history that is gone. No retry mends either. */}}
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: precedent, operator: In, values: [1, 3]}
      template:
        metadata:
          labels:
            {{- $own := set (include "precedent.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "verify" }}
            {{- merge $own .Values.podLabels | toYaml | nindent 12 }}
        spec:
          restartPolicy: Never
          {{- include "precedent.pod" . | nindent 10 }}
            - name: state
              emptyDir: {}
          containers:
            - args:
                - audit
                - verify
                {{- with .Values.verify.since }}
                - {{ printf "--since=%s" . | quote }}
                {{- end }}
              {{- include "precedent.container" . | nindent 14 }}
                {{- with .Values.verify.env }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
{{- end }}
