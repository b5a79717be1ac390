{{- /*
The CRD is not in crds/, because Helm 4 applies that folder at every install, in every mode and from any version of the
chart. Here only an operator's release writes it, and only if no other release or tool has made it and it is not newer.
*/}}
{{- if and (eq .Values.mode "operator") .Values.crd.install (ne (join "," .Values.operator.controllers) "load-balancer") }}
{{- $crd := .Files.Get "files/servingcertificates.yaml" | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $annotations := dig "metadata" "annotations" dict $live }}
{{- $owner := list (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") }}
{{- $ours := deepEqual $owner (list .Release.Namespace .Release.Name) }}
{{- $liveVersion := dig "metadata" "labels" "app.kubernetes.io/version" "0.0.0" $live | semver }}
{{- $newer := gt ($liveVersion.Compare (get $crd.metadata.labels "app.kubernetes.io/version" | semver)) 0 }}
{{- if or (not $live) (and $ours (not $newer)) }}
{{- /* Deleting a CRD deletes all of its objects, so it outlives the release. */}}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{ toYaml $crd }}
{{- end }}
{{- end }}
