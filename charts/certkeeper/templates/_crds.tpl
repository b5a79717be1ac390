{{/*
The CRDs are not in crds/, because Helm 4 applies that folder at every install, in every mode and from any version of the
chart. Here only an operator's release writes one, and only if no other release or tool has made it and it is not newer.
*/}}

{{/* The files that hold the CRDs of the release's controllers. */}}
{{- define "certkeeper.crdFiles" -}}
{{- if and .Values.crd.install (eq (include "certkeeper.mode" .) "operator") }}
{{- $controllers := include "certkeeper.controllers" . | default "certificates" | splitList "," }}
{{- if without $controllers "load-balancer" "cert-manager" }}
- files/servingcertificates.yaml
{{- end }}
{{- if has "cert-manager" $controllers }}
- files/cert-manager-crds.yaml
{{- end }}
{{- end }}
{{- end }}

{{/* Gives "true" if the release may write the `crd`. It takes the chart's scope as `root`. */}}
{{- define "certkeeper.mayWriteCrd" -}}
{{- $live := lookup .crd.apiVersion .crd.kind "" .crd.metadata.name -}}
{{- if $live -}}
  {{- $annotations := $live.metadata.annotations | default dict -}}
  {{- $labels := $live.metadata.labels | default dict -}}
  {{- /* A CRD that kubectl has applied over ours keeps Helm's annotations, but has its maker's labels. */ -}}
  {{- $owner := list (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") (get $labels "app.kubernetes.io/name") -}}
  {{- if deepEqual $owner (list .root.Release.Namespace .root.Release.Name "certkeeper") -}}
    {{- $version := get $labels "app.kubernetes.io/version" | default "0.0.0" | semver -}}
    {{- if le ($version.Compare (get .crd.metadata.labels "app.kubernetes.io/version" | semver)) 0 }}true{{ end -}}
  {{- end -}}
{{- /* Argo CD looks nothing up, but passes the cluster's kinds. Only cert-manager's own CRDs have this one. */ -}}
{{- else if not (and (eq .crd.spec.group "cert-manager.io") (.root.Capabilities.APIVersions.Has "cert-manager.io/v1/CertificateRequest")) -}}
true
{{- end -}}
{{- end }}

{{/* The CRDs that this revision writes, by name. */}}
{{- define "certkeeper.crds" -}}
{{- $crds := dict -}}
{{- range include "certkeeper.crdFiles" . | fromYamlArray -}}
  {{- range $.Files.Get . | splitList "\n---\n" -}}
    {{- $crd := fromYaml . -}}
    {{- if include "certkeeper.mayWriteCrd" (dict "root" $ "crd" $crd) -}}
      {{- /* Deleting a CRD deletes all of its objects, so it outlives the release. */ -}}
      {{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") -}}
      {{- $_ := set $crds $crd.metadata.name $crd -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toYaml $crds -}}
{{- end }}

{{/*
An upgrade deletes what the last revision had and this one lacks, unless the live object says to keep it. Whoever took a
CRD over may have removed that annotation. The Deployment lists the last revision's CRDs. Takes `root` and this one's `crds`.
*/}}
{{- define "certkeeper.check.droppedCrds" -}}
{{- $deployment := lookup "apps/v1" "Deployment" .root.Release.Namespace (include "certkeeper.fullname" .root) -}}
{{- range dig "metadata" "annotations" "certkeeper.dev/crds" "" $deployment | splitList "," | compact -}}
  {{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . -}}
  {{- if and $live (not (hasKey $.crds .)) (ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live) "keep") -}}
    {{- fail (printf "this upgrade would delete the CRD %[1]s and all its objects. First run: kubectl annotate --overwrite crd %[1]s helm.sh/resource-policy=keep" .) -}}
  {{- end -}}
{{- end -}}
{{- end }}
