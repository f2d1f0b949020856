{{/* Short enough for the suffixes of pods, revisions and the Job. */}}
{{- define "precedent.fullname" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{- define "precedent.matchName" -}}
{{- printf "%s-match" (include "precedent.fullname" . | trunc 40 | trimSuffix "-") -}}
{{- end }}

{{- define "precedent.gateName" -}}
{{- printf "%s-gate" (include "precedent.fullname" . | trunc 41 | trimSuffix "-") -}}
{{- end }}

{{/* Every pod of the release. */}}
{{- define "precedent.releaseLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The service's pods, and not the Job's or the test's. */}}
{{- define "precedent.selector" -}}
{{ include "precedent.releaseLabels" . }}
app.kubernetes.io/component: processor
{{- end }}

{{- define "precedent.labels" -}}
{{ include "precedent.releaseLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "precedent.metadata" -}}
name: {{ include "precedent.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "precedent.labels" . | nindent 2 }}
{{- end }}
