{{/* Mode cert-manager is mode operator with other controllers, so most templates ask this one for the mode. */}}
{{- define "certkeeper.mode" -}}
{{- ternary "operator" .Values.mode (eq .Values.mode "cert-manager") -}}
{{- end }}

{{- define "certkeeper.command" -}}
{{- get (dict "deployment" "run" "sidecar" "run" "job" "ensure" "init" "ensure" "operator" "operator") (include "certkeeper.mode" .) -}}
{{- end }}

{{/* The value of --controllers. It is empty for the default controllers. */}}
{{- define "certkeeper.controllers" -}}
{{- $controllers := .Values.operator.controllers | default list -}}
{{- if eq .Values.mode "cert-manager" -}}
  {{- $controllers = concat (list "cert-manager") $controllers (list (and .Values.operator.loadBalancerArn "load-balancer")) -}}
{{- end -}}
{{- $controllers | compact | uniq | join "," -}}
{{- end }}

{{/* The next four templates are conditions: each gives "true" or an empty string. */}}
{{- define "certkeeper.standsIn" -}}
{{- if has "cert-manager" (include "certkeeper.controllers" . | splitList ",") }}true{{ end -}}
{{- end }}

{{- define "certkeeper.isEmbedded" -}}
{{- if has .Values.mode (list "sidecar" "init") }}true{{ end -}}
{{- end }}

{{- define "certkeeper.isLongRunning" -}}
{{- if ne (include "certkeeper.command" .) "ensure" }}true{{ end -}}
{{- end }}

{{- define "certkeeper.usesElection" -}}
{{- $chosen := .Values.leaderElection.enabled -}}
{{- $wanted := ternary $chosen (gt (int .Values.replicas) 1) (kindIs "bool" $chosen) -}}
{{- if and $wanted (include "certkeeper.isLongRunning" .) }}true{{ end -}}
{{- end }}

{{/* Refuses values that the mode would ignore, and those that contradict each other. */}}
{{- define "certkeeper.validate" -}}
{{- $values := .Values -}}
{{- $running := list "deployment" "sidecar" -}}
{{- $single := list "deployment" "job" "sidecar" "init" -}}
{{- range list
  (list "certificate" $values.certificate $single)
  (list "restart" (dict "workloads" $values.restart) $single)
  (list "probe" $values.probe (append $running "operator"))
  (list "probe.request" (pick $values.probe "request") $running)
  (list "register" $values.register $running)
  (list "operator" $values.operator (list "operator"))
  (list "files" (omit $values.files "dir") (list "sidecar" "init"))
  (list "leaderElection" $values.leaderElection (append $running "operator"))
  (list "metrics.serviceMonitor" (pick $values.metrics.serviceMonitor "enabled") (append $running "operator"))
  (list "metrics.alerts" (pick $values.metrics.alerts "enabled") (concat $running (list "operator" "job")))
  (list "job.timeout" (pick $values.job "timeout") (list "job" "init"))
  (list "resync" (pick $values "resync") (append $running "operator"))
  (list "replicas" (dict "several" (gt (int $values.replicas) 1)) (list "deployment" "operator"))
-}}
  {{- if and (index . 1 | values | compact) (not (has (include "certkeeper.mode" $) (last .))) -}}
    {{- include "certkeeper.fail" (list $ (printf "%s has no effect in mode %s: remove it, or set mode to %s" (first .) $values.mode (last . | join " or "))) -}}
  {{- end -}}
{{- end -}}

{{- $controllers := include "certkeeper.controllers" . | default "certificates" | splitList "," -}}
{{- if and $values.refreshMounts (not (has "certificates" $controllers)) -}}
  {{- fail "refreshMounts has no effect without the certificates controller: remove it, or add certificates to operator.controllers" -}}
{{- end -}}

{{- if and (omit $values.certManager "aggregateRoles" | values | compact) (not (include "certkeeper.standsIn" .)) -}}
  {{- fail "certManager has no effect without the cert-manager controller: remove it, or set mode to cert-manager" -}}
{{- end -}}

{{- if ne (include "certkeeper.mode" .) "operator" -}}
  {{- with $values.certificate -}}
    {{- if not (or .service (and .tlsSecret (or .dnsNames .ips .uris (and .commonName .usages (not (has "server" .usages)))))) -}}
      {{- include "certkeeper.fail" (list $ "the certificate has no names: set certificate.service to your server's Service. Without a Service, set certificate.tlsSecret, and certificate.dnsNames or certificate.ips. For a client certificate, set certificate.tlsSecret, certificate.usages to [client], and certificate.commonName or certificate.uris") -}}
    {{- end -}}
  {{- end -}}
  {{- if and $values.probe.enabled (not (or $values.certificate.service $values.register.serverAddress)) -}}
    {{- include "certkeeper.fail" (list $ "probe.enabled needs certificate.service, because it checks that Service's Pods") -}}
  {{- end -}}
  {{- if eq (include "certkeeper.caSecret" .) (include "certkeeper.tlsSecret" .) -}}
    {{- include "certkeeper.fail" (list $ "certificate.caSecret and certificate.tlsSecret must differ, since Pods must not mount the CA's key") -}}
  {{- end -}}
{{- end -}}

{{- if and (not $values.serviceAccount.name) (or (include "certkeeper.isEmbedded" .) (not $values.serviceAccount.create)) -}}
  {{- fail "the chart creates no ServiceAccount with these values: set serviceAccount.name to the one that the Pod runs as" -}}
{{- end -}}
{{- if and (has "load-balancer" $values.operator.controllers) (not $values.operator.loadBalancerArn) -}}
  {{- fail "the load-balancer controller needs operator.loadBalancerArn" -}}
{{- end -}}
{{- if and (not $values.register.manifests) (or $values.register.unregisterOnExit $values.register.webhookTimeout) -}}
  {{- include "certkeeper.fail" (list $ "register.unregisterOnExit and register.webhookTimeout need register.manifests") -}}
{{- end -}}
{{- if and $values.operator.settings $values.operator.settingsConfigMap -}}
  {{- fail "set operator.settings or operator.settingsConfigMap, not both" -}}
{{- end -}}
{{- if and $values.metrics.alerts.enabled (include "certkeeper.isLongRunning" .) (not $values.metrics.serviceMonitor.enabled) -}}
  {{- fail "metrics.alerts needs metrics.serviceMonitor.enabled, so that Prometheus scrapes the metrics for the alerts" -}}
{{- end -}}
{{- range $values.register.manifests -}}
  {{- range .webhooks -}}
    {{- if dig "clientConfig" "caBundle" "" . -}}
      {{- include "certkeeper.fail" (list $ (printf "register.manifests: remove the caBundle of the webhook %s, because certkeeper fills it in" .name)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range list "durations" "formats" "manifests" }}{{ include (print "certkeeper.check." .) $ }}{{ end -}}
{{- end }}
