{{/* Turns a dict of flags into list items. A list repeats its flag, true is a switch, and an empty value is left out. */}}
{{- define "certkeeper.flags" -}}
{{- range $flag, $given := . -}}
  {{- range ternary $given (list $given) (kindIs "slice" $given) | compact }}
- {{ ternary (printf "--%s" $flag) (printf "--%s=%v" $flag .) (kindIs "bool" .) | toJson }}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.certificate" -}}
{{- with .Values.certificate -}}
{{- $pairs := dict -}}
{{- range $field, $map := pick . "secretKeys" "secretLabels" "secretAnnotations" -}}
  {{- range $key, $value := $map -}}
    {{- $_ := set $pairs $field (append (get $pairs $field | default list) (printf "%s=%s" $key $value)) -}}
  {{- end -}}
{{- end -}}
{{- include "certkeeper.flags" (dict
  "service" .service "cluster-domain" .clusterDomain "dns-name" .dnsNames "ip" .ips "inject" .inject
  "usage" .usages "common-name" .commonName "organization" .organizations "uri" .uris
  "combined-pem" .combinedPem "pkcs12-password-secret" .pkcs12PasswordSecret "pkcs12-profile" .pkcs12Profile
  "ca-permitted-name" .caPermittedNames "ca-excluded-name" .caExcludedNames
  "ca-secret" .caSecret "tls-secret" .tlsSecret "secret-keys" (join "," $pairs.secretKeys)
  "secret-label" $pairs.secretLabels "secret-annotation" $pairs.secretAnnotations
  "ca-validity" .caValidity "tls-validity" .tlsValidity "renew-before" .renewBefore "ca-renew-before" .caRenewBefore
  "propagation-delay" .propagationDelay "retire-after" .retireAfter
  "key-algorithm" .keyAlgorithm "external-ca" .externalCa "adopt" .adopt "restart" $.Values.restart) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.files" -}}
{{- with .Values.files -}}
{{- include "certkeeper.flags" (dict "cert-dir" .dir "file-mode" .mode
  "reload-signal" .reloadSignal "reload-pid-file" .reloadPidFile "reload-url" .reloadUrl) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.run" -}}
{{- with .Values.probe -}}
{{- include "certkeeper.flags" (dict "probe" .enabled "probe-interval" .interval
  "probe-request" (and .request "/var/run/certkeeper-config/probe-request.yaml")) -}}
{{- end -}}
{{- with .Values.register -}}
{{- include "certkeeper.flags" (dict "register" (and .manifests "/var/run/certkeeper-config/register.yaml")
  "unregister-on-exit" .unregisterOnExit "server-address" .serverAddress "webhook-timeout" .webhookTimeout) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.ensure" -}}
{{- include "certkeeper.flags" (dict "timeout" .Values.job.timeout "wait-for" (and (eq .Values.mode "init") "trust")) -}}
{{- end }}

{{- define "certkeeper.args.operator" -}}
{{- with .Values.operator -}}
{{- include "certkeeper.flags" (dict "controllers" (include "certkeeper.controllers" $) "namespace" .namespaces "selector" .selector
  "workers" .workers "cluster-domain" .clusterDomain "load-balancer-arn" .loadBalancerArn "class" .class
  "read-namespace-labels" .readNamespaceLabels "publish-ca-from" .publishCaFrom "cluster-trust-bundles" .clusterTrustBundles
  "settings" (include "certkeeper.settingsConfigMap" $) "probe" $.Values.probe.enabled "probe-interval" $.Values.probe.interval) -}}
{{- end -}}
{{- if include "certkeeper.standsIn" . -}}
{{- include "certkeeper.flags" (dict "cluster-resource-namespace" (include "certkeeper.clusterResourceNamespace" .)
  "propagation-delay" .Values.certManager.propagationDelay) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.election" -}}
{{- with .Values.leaderElection -}}
{{- include "certkeeper.flags" (dict "leader-elect" true "lease-name" (include "certkeeper.leaseName" $)
  "lease-namespace" .leaseNamespace "lease-duration" .leaseDuration "renew-deadline" .renewDeadline
  "retry-period" .retryPeriod) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.args.unexpanded" -}}
{{- $command := include "certkeeper.command" . -}}
- {{ $command }}
{{- if ne $command "operator" }}{{ include "certkeeper.args.certificate" . }}{{ end -}}
{{- include (print "certkeeper.args." $command) . -}}
{{- if include "certkeeper.isEmbedded" . }}{{ include "certkeeper.args.files" . }}{{ end -}}
{{- if include "certkeeper.usesElection" . }}{{ include "certkeeper.args.election" . }}{{ end -}}
{{- if include "certkeeper.isLongRunning" . -}}
{{- include "certkeeper.flags" (dict "listen" (printf ":%d" (int .Values.port)) "resync" .Values.resync
  "owner-role" (include "certkeeper.ownerRole" .)) -}}
{{- end -}}
{{- include "certkeeper.flags" (dict "refresh-mounts" .Values.refreshMounts) -}}
{{- include "certkeeper.flags" (dict "log-level" .Values.logLevel "log-format" .Values.logFormat
  "kube-api-qps" .Values.kubeApi.qps "kube-api-burst" .Values.kubeApi.burst) -}}
{{- end }}

{{- define "certkeeper.args" -}}
{{- $args := list -}}
{{- range concat (include "certkeeper.args.unexpanded" . | fromYamlArray) .Values.extraArgs -}}
  {{- $args = append $args (tpl . $) -}}
{{- end -}}
{{- toYaml $args -}}
{{- end }}

{{/* The sidecar's own arguments, for `ensure`. Reloads and rollouts are left to the sidecar. */}}
{{- define "certkeeper.args.firstFiles" -}}
{{- $args := list "ensure" "--wait-for=leaf" "--timeout=10m" -}}
{{- range include "certkeeper.args" . | fromYamlArray | rest -}}
  {{- if not (regexMatch "^--(restart|reload-[a-z-]+)=" .) }}{{ $args = append $args . }}{{ end -}}
{{- end -}}
{{- toYaml $args -}}
{{- end }}

{{/* Gives the ConfigMap data for the files that --register and --probe-request read. */}}
{{- define "certkeeper.configFiles" -}}
{{- with .Values.register.manifests }}
register.yaml: |
  {{- range . }}
  ---
  {{- tpl (toYaml .) $ | nindent 2 }}
  {{- end }}
{{- end }}
{{- with .Values.probe.request }}
probe-request.yaml: |
  {{- tpl (toYaml .) $ | nindent 2 }}
{{- end }}
{{- end }}
