{{/* A CronJob's name may have at most 52 characters. A longer name ends in a hash, so that two releases never share one. */}}
{{- define "certkeeper.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name (kebabcase .Chart.Name)) (contains .Chart.Name .Release.Name) -}}
{{- $name = tpl .Values.fullnameOverride . | default $name | replace "." "-" -}}
{{- if gt (len $name) 52 -}}
{{ trunc 45 $name | trimSuffix "-" }}-{{ sha256sum $name | trunc 6 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end }}

{{/* Selects the Pods that run certkeeper. The key is our own, so it cannot clash with the labels of another chart's Pod. */}}
{{- define "certkeeper.podLabels" -}}
certkeeper.dev/instance: {{ include "certkeeper.fullname" . | quote }}
{{- end }}

{{- define "certkeeper.labels" -}}
app.kubernetes.io/name: certkeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{ include "certkeeper.podLabels" . }}
{{- end }}

{{/* Takes the chart's scope as `root` and, optionally, a `name` or `suffix`, and more `labels`. */}}
{{- define "certkeeper.metadata" -}}
name: {{ .name | default (print (include "certkeeper.fullname" .root) (.suffix | default "")) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge dict (.labels | default dict) (include "certkeeper.labels" .root | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{- define "certkeeper.serviceAccountName" -}}
{{- tpl .Values.serviceAccount.name . | default (include "certkeeper.fullname" .) -}}
{{- end }}

{{- define "certkeeper.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The value of the `job` label on this release's metrics. */}}
{{- define "certkeeper.scrapeJob" -}}
{{ .Release.Namespace }}/{{ include "certkeeper.fullname" . }}
{{- end }}

{{/* The next two templates repeat the binary's default Secret names, because the roles must name the Secrets. */}}
{{- define "certkeeper.tlsSecret" -}}
{{- with .Values.certificate -}}
{{- tpl .tlsSecret $ | default (printf "%s-tls" (tpl .service $ | lower)) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.caSecret" -}}
{{- with .Values.certificate -}}
{{- $stem := tpl .service $ | lower | default (include "certkeeper.tlsSecret" $ | trimSuffix "-tls") -}}
{{- tpl .caSecret $ | default (printf "%s-ca" $stem) -}}
{{- end -}}
{{- end }}

{{- define "certkeeper.leaseName" -}}
{{- $default := include (ternary "certkeeper.fullname" "certkeeper.tlsSecret" (eq (include "certkeeper.mode" .) "operator")) . -}}
{{- tpl .Values.leaderElection.leaseName . | default $default -}}
{{- end }}

{{/* It has our namespace in it, since releases of one name in two namespaces may both need a ClusterRole. */}}
{{- define "certkeeper.roleName" -}}
{{ .Release.Namespace }}:{{ include "certkeeper.fullname" . }}
{{- end }}

{{/* Our roles own the Lease and the webhooks to unregister, so that these are deleted when the release is. */}}
{{- define "certkeeper.ownerRole" -}}
{{- if and .Values.rbac.create (or (include "certkeeper.usesElection" .) .Values.register.unregisterOnExit) -}}
{{ include "certkeeper.roleName" . }}
{{- end -}}
{{- end }}

{{- define "certkeeper.clusterResourceNamespace" -}}
{{- tpl .Values.certManager.clusterResourceNamespace . | default .Release.Namespace -}}
{{- end }}

{{- define "certkeeper.settingsConfigMap" -}}
{{- if .Values.operator.settings -}}
{{ include "certkeeper.fullname" . }}-settings
{{- else -}}
{{ tpl .Values.operator.settingsConfigMap . }}
{{- end -}}
{{- end }}
