apiVersion: v1
kind: Pod
metadata:
  name: {{ include "precedent.fullname" . }}-doctor
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $own := set (include "precedent.labels" . | fromYaml) "app.kubernetes.io/component" "doctor" }}
    {{- merge $own .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  {{- include "precedent.pod" . | nindent 2 }}
    - name: state
      emptyDir: {}
  containers:
    - args: [doctor]
      {{- include "precedent.container" . | nindent 6 }}
