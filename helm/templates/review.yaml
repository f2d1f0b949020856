{{- /* `precedent review`. It uses the service's templates, with `review.overrides` laid over the values. */}}
{{- if .Values.review.enabled }}
{{- $review := .Values.review }}
{{- $own := mergeOverwrite (deepCopy .Values) (deepCopy $review.overrides) }}
{{- include "precedent.requireOwnPrincipal" (list "review" $own .Values "the service's may write grants") }}
{{- $url := required "set review.url to where people reach the pages, such as https://review.example.com" $review.url }}
{{- $secret := required "set review.existingSecret to a Secret that has session-secret" $review.existingSecret }}

{{- /* Each setting that is a secret names a key of that Secret, and only those keys are mounted. */}}
{{- $folder := "/etc/precedent/review" }}
{{- $files := list "session-secret" }}
{{- $oidc := dict
  "issuer" (required "set review.oidc.issuer: people must sign in" $review.oidc.issuer)
  "client_id" (required "set review.oidc.clientId" $review.oidc.clientId)
  "claim" (required "set review.oidc.claim to the claim that holds a person's userId" $review.oidc.claim)
  "required_claims" $review.oidc.requiredClaims "client_auth" $review.oidc.clientAuth "scopes" $review.oidc.scopes }}
{{- $settings := dict "listen" (printf "%s:8080" .Values.http.address) "url" $url "oidc" $oidc
  "session_secret" (dict "from_file" (print $folder "/session-secret"))
  "session_lifetime" $review.sessionLifetime "issue_grants" $review.issueGrants "operators" $review.operators }}
{{- if not $review.oidc.publicClient }}
  {{- $files = append $files "client-secret" }}
  {{- $_ := set $oidc "client_secret" (dict "from_file" (print $folder "/client-secret")) }}
{{- end }}
{{- if eq .Values.trust "signatures" }}
  {{- $files = append $files "key.pem" }}
  {{- $_ := set $settings "key" (print $folder "/key.pem") }}
{{- end }}
{{- $webhooks := dict }}
{{- if $review.webhook.enabled }}
  {{- $_ := set $settings "webhook" dict }}
  {{- $_ := set $webhooks "webhook" (list $review.webhook $settings.webhook) }}
{{- end }}
{{- $_ := set $settings "webhooks" dict }}
{{- range $name, $given := $review.webhooks }}
  {{- $_ := set $settings.webhooks $name dict }}
  {{- $_ := set $webhooks (print "webhook-" $name) (list $given (get $settings.webhooks $name)) }}
{{- end }}
{{- range $prefix, $pair := $webhooks }}
  {{- $given := first $pair }}
  {{- $section := last $pair }}
  {{- range $name, $value := pick $given "owners" "format" "after" "remindAfter" "announceEnds" "interval" }}
    {{- if $value }}{{ $_ := set $section (snakecase $name) $value }}{{ end }}
  {{- end }}
  {{- range $name := ternary (list "url" "secret") (list "url") (eq (default "plain" $given.format) "plain") }}
    {{- $files = append $files (print $prefix "-" $name) }}
    {{- $_ := set $section $name (dict "from_file" (print $folder "/" $prefix "-" $name)) }}
  {{- end }}
{{- end }}
{{- $authorities := dict }}
{{- range $name := list "oidc" "webhook" }}
  {{- if and (hasKey $settings $name) (get $review $name).caSecret }}
    {{- $_ := set $authorities (print $name "-ca") (get $review $name) }}
    {{- $_ := set (get $settings $name) "ca_file" (printf "/etc/precedent/%s-ca/ca.crt" $name) }}
  {{- end }}
{{- end }}
{{- $items := list }}
{{- range $files }}{{ $items = append $items (dict "key" . "path" .) }}{{ end }}

{{- $values := mergeOverwrite (deepCopy .Values) (dict "config" (dict "review" $settings)) (deepCopy $review.overrides) }}
{{- $_ := set $values "fullnameOverride" (print (include "precedent.fullname" . | trunc 39 | trimSuffix "-") "-review") }}
{{- $_ := set $values "extraVolumes" (append $values.extraVolumes (dict "name" "review" "secret" (dict "secretName" $secret "defaultMode" 0440 "items" $items))) }}
{{- $_ := set $values "extraVolumeMounts" (append $values.extraVolumeMounts (dict "name" "review" "mountPath" $folder "readOnly" true)) }}
{{- range $name, $source := $authorities }}
  {{- $volume := dict "secretName" $source.caSecret "defaultMode" 0440 "items" (list (dict "key" $source.caKey "path" "ca.crt")) }}
  {{- $_ := set $values "extraVolumes" (append $values.extraVolumes (dict "name" $name "secret" $volume)) }}
  {{- $_ := set $values "extraVolumeMounts" (append $values.extraVolumeMounts (dict "name" $name "mountPath" (print "/etc/precedent/" $name) "readOnly" true)) }}
{{- end }}
{{- if and .Values.policy.text (not $values.policy.existingConfigMap) }}
  {{- $_ := set $values.policy "existingConfigMap" (print (include "precedent.fullname" .) "-policy") }}
{{- end }}
{{- $selector := set (include "precedent.releaseLabels" . | fromYaml) "app.kubernetes.io/component" "review" }}
{{- with dict "Values" $values "Release" .Release "Chart" .Chart }}
apiVersion: v1
kind: Service
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: pages, port: 80, targetPort: pages}
---
{{ include "precedent.deployment" (list . $selector $review.replicas) }}
      {{- include "precedent.spread" (list $review.overrides $selector) | nindent 6 }}
      containers:
        - args: [review]
          {{- include "precedent.container" . | nindent 10 }}
            - {name: RUST_LOG, value: {{ quote .Values.logLevel }}}
          ports:
            - {name: pages, containerPort: 8080}
          {{- include "precedent.probes" "pages" | nindent 10 }}
          {{- include "precedent.drain" $.Capabilities | nindent 10 }}
{{- if .Values.podDisruptionBudget.enabled }}
---
{{ include "precedent.disruptionBudget" (list . $selector) }}
{{- end }}
{{- if $review.ingress.enabled }}
{{- $host := (urlParse $url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
  {{- with $review.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $review.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $review.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "precedent.fullname" . }}
                port: {name: pages}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
{{ include "precedent.admit" (list . $selector "pages" $review.ingress.from) }}
{{- end }}
{{- end }}
{{- end }}
