{{/*
The rights are those that `certkeeper rbac` prints for the container's arguments. Each certkeeper.rights template gives
a list of rules, and each rule has the `namespace` of its Role, or none for the ClusterRole.
*/}}

{{/* Turns a `reference`, KIND/NAME or KIND/NAMESPACE/NAME, into a rule without verbs. It takes the chart's scope as `root`. */}}
{{- define "certkeeper.rights.object" -}}
{{- $parts := tpl .reference .root | splitList "/" -}}
{{- $spelling := first $parts | lower | splitList "." | first -}}
{{- $short := dict "crd" "customresourcedefinition" "crds" "customresourcedefinition" "cm" "configmap" "deploy" "deployment" "sts" "statefulset" "ds" "daemonset" -}}
{{- $kind := get $short $spelling | default (trimSuffix "s" $spelling) -}}
{{- $clusterWide := dict
  "validatingwebhookconfiguration" "admissionregistration.k8s.io" "mutatingwebhookconfiguration" "admissionregistration.k8s.io"
  "customresourcedefinition" "apiextensions.k8s.io" "apiservice" "apiregistration.k8s.io" -}}
{{- $namespaced := dict "configmap" "" "deployment" "apps" "statefulset" "apps" "daemonset" "apps" -}}
{{- if hasKey $clusterWide $kind -}}
apiGroups: [{{ get $clusterWide $kind }}]
{{- else -}}
apiGroups: [{{ get $namespaced $kind | quote }}]
namespace: {{ ternary (index $parts 1) .root.Release.Namespace (eq (len $parts) 3) | quote }}
{{- end }}
resources: [{{ $kind }}s]
resourceNames: [{{ last $parts | quote }}]
{{- end }}

{{- define "certkeeper.rights.certificate" -}}
{{- $namespace := quote .Release.Namespace }}
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "certkeeper.caSecret" . | quote }}]
  verbs: [get, list, watch{{ if not .Values.certificate.externalCa }}, create, patch{{ end }}]
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "certkeeper.tlsSecret" . | quote }}]
  verbs: [get, list, watch, create, patch]
- namespace: {{ $namespace }}
  apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- with tpl (.Values.certificate.pkcs12PasswordSecret | default "") . | trim }}
- { namespace: {{ $namespace }}, apiGroups: [""], resources: [secrets], resourceNames: [{{ splitList "/" . | first | quote }}], verbs: [get, list, watch] }
{{- end }}
{{- range .Values.certificate.inject }}
- verbs: [get, list, watch, patch]
  {{- include "certkeeper.rights.object" (dict "reference" . "root" $) | nindent 2 }}
{{- end }}
{{- if .Values.refreshMounts }}
- { namespace: {{ $namespace }}, apiGroups: [""], resources: [pods], verbs: [list, patch] }
{{- end }}
{{- range .Values.restart }}
- verbs: [get, patch]
  {{- include "certkeeper.rights.object" (dict "reference" . "root" $) | nindent 2 }}
{{- end }}
{{- end }}

{{/* Gives the rights to find the endpoints of the Service with this `name` and `namespace`. */}}
{{- define "certkeeper.rights.servers" }}
- { namespace: {{ quote .namespace }}, apiGroups: [""], resources: [services], resourceNames: [{{ quote .name }}], verbs: [get] }
- { namespace: {{ quote .namespace }}, apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
{{- end }}

{{- define "certkeeper.rights.probe" -}}
{{- if and .Values.probe.enabled (not .Values.register.serverAddress) }}
{{- include "certkeeper.rights.servers" (dict "name" (tpl .Values.certificate.service . | lower) "namespace" .Release.Namespace) }}
{{- end }}
{{- with tpl (toYaml .Values.probe.request) . | fromYaml }}
{{- $stem := regexReplaceAll "([^aeiou])y$" (regexReplaceAll "(s|x|ch|sh)$" (lower .kind) "${1}e") "${1}ie" }}
- apiGroups: [{{ splitList "/" .apiVersion | initial | join "" | quote }}]
  resources: [{{ $stem }}s]
  verbs: [create]
  {{- if ne .kind "Namespace" }}
  namespace: {{ .metadata.namespace | default $.Release.Namespace | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "certkeeper.rights.register" -}}
{{- $service := tpl .Values.certificate.service . | lower }}
{{- with and .Values.register.unregisterOnExit (include "certkeeper.ownerRole" .) }}
- { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [{{ quote . }}], verbs: [get] }
{{- end }}
{{- $called := list }}
{{- range tpl (toYaml .Values.register.manifests) . | fromYamlArray }}
- verbs: [get, list, watch, create, patch{{ if $.Values.register.unregisterOnExit }}, delete{{ end }}]
  {{- include "certkeeper.rights.object" (dict "reference" (print .kind "/" .metadata.name) "root" $) | nindent 2 }}
  {{- range .webhooks }}{{ $called = append $called (dig "clientConfig" "service" dict .) }}{{ end }}
{{- end }}
{{- /* serverAddress replaces certificate.service in the webhooks. If none calls that Service, it replaces every Service. */}}
{{- $callsOurs := false }}
{{- range $called }}{{ $callsOurs = or $callsOurs (and $service (eq (toString .name) $service)) }}{{ end }}
{{- range compact $called }}
{{- $namespace := .namespace | default $.Release.Namespace }}
{{- $served := include "certkeeper.serves" (dict "root" $ "host" (printf "%s.%s.svc" .name $namespace)) }}
{{- $replaced := and $.Values.register.serverAddress (or (not $callsOurs) (eq .name $service)) }}
{{- if and $served (not $replaced) }}
{{- include "certkeeper.rights.servers" (dict "name" .name "namespace" $namespace) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "certkeeper.rights.operator" -}}
{{- $operator := .Values.operator }}
{{- $controllers := include "certkeeper.controllers" . | splitList "," | compact | default (list "certificates" "services" (and $operator.loadBalancerArn "load-balancer")) }}
{{- range $operator.namespaces | default (list "") }}
{{- $in := printf "namespace: %q" (tpl . $) }}
- { {{ $in }}, apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch] }
{{- if has "certificates" $controllers }}
- { {{ $in }}, apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch] }
- { {{ $in }}, apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, patch] }
- { {{ $in }}, apiGroups: [certkeeper.dev], resources: [servingcertificates], verbs: [get, list, watch, patch] }
- { {{ $in }}, apiGroups: [certkeeper.dev], resources: [servingcertificates/status], verbs: [patch] }
{{- if $operator.publishCaFrom }}
- { {{ $in }}, apiGroups: [""], resources: [configmaps], verbs: [create, delete] }
{{- end }}
{{- if $.Values.refreshMounts }}
- { {{ $in }}, apiGroups: [""], resources: [pods], verbs: [list, patch] }
{{- end }}
{{- if $.Values.probe.enabled }}
- { {{ $in }}, apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
- { {{ $in }}, apiGroups: [""], resources: [services], verbs: [get] }
{{- end }}
{{- end }}
{{- if has "services" $controllers }}
- { {{ $in }}, apiGroups: [""], resources: [services], verbs: [get, list, watch] }
- { {{ $in }}, apiGroups: [certkeeper.dev], resources: [servingcertificates], verbs: [get, list, watch, create, patch, delete] }
{{- end }}
{{- if has "load-balancer" $controllers }}
- { {{ $in }}, apiGroups: [""], resources: [services], verbs: [list, watch, patch] }
{{- end }}
{{- end }}
{{- if or $operator.readNamespaceLabels $operator.publishCaFrom }}
- { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }
{{- end }}
{{- if $operator.clusterTrustBundles }}
- { apiGroups: [certificates.k8s.io], resources: [clustertrustbundles], verbs: [get, list, watch, create, patch, delete] }
{{- end }}
{{- if has "cert-manager" $controllers }}{{ include "certkeeper.rights.certManager" . }}{{ end }}
{{- if or (has "certificates" $controllers) (has "cert-manager" $controllers) }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, list, watch, patch]
- { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch, patch] }
- { apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch, patch] }
{{- end }}
{{- with include "certkeeper.settingsConfigMap" . }}
{{- $in := printf "namespace: %q" $.Release.Namespace }}
- { {{ $in }}, apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote . }}], verbs: [list, watch] }
- { {{ $in }}, apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch] }
{{- end }}
{{- end }}

{{- define "certkeeper.rights.certManager" -}}
{{- range .Values.operator.namespaces | default (list "") }}
{{- $in := printf "namespace: %q" (tpl . $) }}
- { {{ $in }}, apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch] }
- { {{ $in }}, apiGroups: [cert-manager.io], resources: [certificates], verbs: [get, list, watch, create, patch, delete] }
- { {{ $in }}, apiGroups: [cert-manager.io], resources: [issuers], verbs: [list, watch] }
- { {{ $in }}, apiGroups: [cert-manager.io], resources: [certificates/status, issuers/status], verbs: [patch] }
- { {{ $in }}, apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch] }
{{- end }}
- { apiGroups: [cert-manager.io], resources: [clusterissuers], verbs: [list, watch] }
- { apiGroups: [cert-manager.io], resources: [clusterissuers/status], verbs: [patch] }
{{- range ternary (list "") (list "kube-system" (include "certkeeper.clusterResourceNamespace" .)) (empty .Values.operator.namespaces) }}
- namespace: {{ quote . }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [cert-manager-controller, cert-manager-cainjector-leader-election]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- define "certkeeper.rights.election" }}
{{- $namespace := tpl .Values.leaderElection.leaseNamespace . | default .Release.Namespace | quote }}
{{- $owner := include "certkeeper.ownerRole" . }}
- namespace: {{ $namespace }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "certkeeper.leaseName" . | quote }}]
  verbs: [get, list, watch, create, patch{{ if $owner }}, delete{{ end }}]
{{- with $owner }}
- { namespace: {{ $namespace }}, apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [{{ quote . }}], verbs: [get] }
{{- end }}
{{- end }}

{{- define "certkeeper.rights" -}}
{{- range ternary (list "operator") (list "certificate" "probe" "register") (eq (include "certkeeper.mode" .) "operator") }}
{{ include (print "certkeeper.rights." .) $ }}
{{- end }}
{{- if include "certkeeper.usesElection" . }}{{ include "certkeeper.rights.election" . }}{{ end }}
{{- end }}

{{/* The roles and their bindings to serviceAccount.name, as YAML documents. */}}
{{- define "certkeeper.roles" -}}
{{- $rulesIn := dict -}}
{{- range include "certkeeper.rights" . | fromYamlArray -}}
  {{- $namespace := .namespace | default "" -}}
  {{- $_ := set $rulesIn $namespace (append (get $rulesIn $namespace | default list) (omit . "namespace") | uniq) -}}
{{- end -}}
{{- $name := include "certkeeper.roleName" . -}}
{{- range $namespace, $rules := $rulesIn }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "certkeeper.labels" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "certkeeper.serviceAccountName" $ | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
