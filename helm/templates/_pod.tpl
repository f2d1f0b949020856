{{/* What the service, the topics Job and the test share. */}}

{{/* Each folder under /etc/precedent, and its source. None is a subPath, which would never be updated. */}}
{{- define "precedent.files" -}}
{{- $v := .Values -}}
config:
  configMap:
    name: {{ include "precedent.fullname" . }}
{{- if or $v.policy.existingConfigMap $v.policy.text }}
policy:
  configMap:
    name: {{ $v.policy.existingConfigMap | default (print (include "precedent.fullname" .) "-policy") | quote }}
    items: [{key: {{ quote $v.policy.key }}, path: policy.toml}]
{{- end }}
{{- $secrets := dict
  "keys" (list $v.keys.existingSecret (dict "keys.json" $v.keys.key))
  "ca" (list $v.kafka.tls.caSecret (dict "ca.crt" $v.kafka.tls.caKey))
  "user" (list $v.kafka.tls.clientSecret (dict "user.crt" $v.kafka.tls.certificateKey "user.key" $v.kafka.tls.privateKeyKey))
  "sasl" (list $v.kafka.sasl.existingSecret (dict "password" $v.kafka.sasl.passwordKey))
  "token-ca" (list $v.kafka.sasl.tokenCaSecret (dict "ca.crt" $v.kafka.sasl.tokenCaKey))
  "registry" (list $v.registry.existingSecret (dict "secret" $v.registry.key))
  "registry-ca" (list $v.registry.caSecret (dict "ca.crt" $v.registry.caKey)) }}
{{- range $folder, $source := $secrets }}
{{- with first $source }}
{{ $folder }}:
  secret:
    secretName: {{ quote . }}
    defaultMode: 0440
    items:
    {{- range $path, $key := last $source }}
      - {key: {{ quote $key }}, path: {{ $path }}}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* A pod's spec, short of its containers. It ends in the list of volumes, which lacks `state`. */}}
{{- define "precedent.pod" -}}
automountServiceAccountToken: false
{{- /* A Service's variables, such as PRECEDENT_KAFKA_PORT, would be read as settings. */}}
enableServiceLinks: false
{{- range $name, $value := pick .Values "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ dict $name $value | toYaml }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
volumes:
  - name: tmp
    emptyDir: {}
  {{- range $folder, $source := include "precedent.files" . | fromYaml }}
  - name: {{ $folder }}
    {{- toYaml $source | nindent 4 }}
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* A container, short of its arguments. It ends in the list of variables, which `kubectl exec` inherits. */}}
{{- define "precedent.container" -}}
{{- $image := .Values.image -}}
{{- $repository := required "set image.repository to where you pushed the image; see docs/guides/kubernetes.md" $image.repository -}}
name: precedent
image: "{{ $repository }}{{ with $image.digest }}@{{ . }}{{ else }}:{{ $image.tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
volumeMounts:
  - {name: state, mountPath: /var/lib/precedent}
  - {name: tmp, mountPath: /tmp}
  {{- range $folder, $_ := include "precedent.files" . | fromYaml }}
  - {name: {{ $folder }}, mountPath: /etc/precedent/{{ $folder }}, readOnly: true}
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
env:
  - {name: PRECEDENT_CONFIG, value: /etc/precedent/config/precedent.toml}
  - {name: PRECEDENT_STATE_DIR, value: /var/lib/precedent}
  - {name: PRECEDENT_HTTP, value: "{{ .Values.http.address }}:{{ .Values.http.port }}"}
  {{- with .Values.topics.prefix }}
  - {name: PRECEDENT_TOPIC_PREFIX, value: {{ quote . }}}
  {{- end }}
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* Takes a context and a selector. */}}
{{- define "precedent.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "precedent.metadata" (first .) | nindent 2 }}
spec:
  maxUnavailable: {{ (first .).Values.podDisruptionBudget.maxUnavailable }}
  {{- /* While Kafka is away no pod is ready, and that should not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- toYaml (last .) | nindent 6 }}
{{- end }}
