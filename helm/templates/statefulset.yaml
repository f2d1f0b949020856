apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "precedent.fullname" . }}
  replicas: {{ .Values.replicas }}
  {{- /* One pod's long restore should not hold up the next pod's. Updates still go one at a time. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "precedent.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "precedent.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- $checksum := dict "checksum/config" (include "precedent.config" . | sha256sum) }}
        {{- merge $checksum .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "precedent.selector" . | nindent 14 }}
        {{- end }}
      {{- include "precedent.pod" . | nindent 6 }}
        {{- if not .Values.persistence.enabled }}
        - name: state
          emptyDir: {}
        {{- end }}
      containers:
        - args: [run]
          {{- include "precedent.container" . | nindent 10 }}
            - {name: RUST_LOG, value: {{ quote .Values.logLevel }}}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- /* The pod's name in Kafka's list of the group's members. */}}
            - {name: PRECEDENT_INSTANCE, value: "$(POD_NAME).{{ .Release.Namespace }}"}
          ports:
            - {name: http, containerPort: {{ .Values.http.port }}}
          {{- /* /healthz passes throughout a restore or a Kafka outage, so neither ever restarts a pod. */}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
