apiVersion: v1
kind: Service
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is not ready is the one whose metrics matter most. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "precedent.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.http.port }}, targetPort: http}
