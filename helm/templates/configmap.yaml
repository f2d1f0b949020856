apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
data:
  precedent.toml: |
    {{- include "precedent.config" . | trim | nindent 4 }}
