{{- /* Kubernetes adds these rules to its own roles. Updating a Certificate's status is how `cmctl renew` asks for a renewal. */}}
{{- if and (include "certkeeper.standsIn" .) .Values.rbac.create .Values.certManager.aggregateRoles }}
{{- $read := list "get" "list" "watch" }}
{{- $write := list "create" "update" "patch" "delete" "deletecollection" }}
{{- range $suffix, $role := dict
  "view" (dict "into" (list "view" "edit" "admin" "cluster-reader") "verbs" (dict "certificates" $read "issuers" $read))
  "edit" (dict "into" (list "edit" "admin") "verbs" (dict "certificates" $write "issuers" $write "certificates/status" (list "update" "patch")))
  "cluster-view" (dict "into" (list "cluster-reader") "verbs" (dict "clusterissuers" $read))
}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "cert-manager-%s:%s" $suffix (include "certkeeper.roleName" $) | quote }}
  labels:
    {{- include "certkeeper.labels" $ | nindent 4 }}
    {{- range $role.into }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
    {{- end }}
rules:
  {{- range $resource, $verbs := $role.verbs }}
  - apiGroups: [cert-manager.io]
    resources: [{{ $resource }}]
    verbs: {{ toJson $verbs }}
  {{- end }}
{{- end }}
{{- end }}
