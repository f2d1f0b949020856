{{- define "precedent.topicsPod" -}}
metadata:
  labels:
    {{- $own := set (include "precedent.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "topics" }}
    {{- merge $own .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    checksum/config: {{ include "precedent.config" . | sha256sum | quote }}
spec:
  restartPolicy: Never
  {{- include "precedent.pod" . | nindent 2 }}
    - name: state
      emptyDir: {}
  containers:
    - args:
        - topics
        - create
        - --partitions={{ .Values.topics.partitions }}
        {{- with .Values.topics.replicationFactor }}
        - --replicas={{ . }}
        {{- end }}
      {{- include "precedent.container" . | nindent 6 }}
        {{- with .Values.topics.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}

{{- /*
Not a hook: before the install it would lack its config, and after it `--wait` would wait for pods
that wait for the topics. A Job can't be changed, so its name follows its contents.
*/}}
{{- if .Values.topics.create }}
{{- $pod := include "precedent.topicsPod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "precedent.fullname" . }}-topics-{{ sha256sum $pod | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
spec:
  backoffLimit: 8
  {{- /* Status 1 says that an existing topic has a risky setting, which no retry mends. */}}
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes: {containerName: precedent, operator: In, values: [1]}
  template:
    {{- $pod | nindent 4 }}
{{- end }}
