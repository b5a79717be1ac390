{{/*
Each item of `certificates` gets its own workload, ServiceAccount and roles, so that it can read no other item's key.
The other templates know only `certificate`. They render an item with a copy of the scope that has the item in its place.
*/}}

{{/* Gives "true" if the release has a certificate outside the list, or has no list. */}}
{{- define "certkeeper.usesCertificateValue" -}}
{{- if or (not .Values.certificates) (values .Values.certificate | compact) }}true{{ end -}}
{{- end }}

{{/* Includes the `template` once for each certificate, or once for an operator. It takes the chart's scope as `root`. */}}
{{- define "certkeeper.forEachCertificate" -}}
{{- $root := .root -}}
{{- if include "certkeeper.usesCertificateValue" $root }}{{ include .template $root }}{{ end -}}
{{- range $index, $item := $root.Values.certificates -}}
  {{- $own := dict
    "fullnameOverride" (printf "%s-%s" (include "certkeeper.fullname" $root) $item.name)
    "certificate" (merge (omit $item "name" "restart" "refreshMounts" "probe" "register") (dict "service" "" "caSecret" "" "tlsSecret" ""))
    "restart" ($item.restart | default list)
    "refreshMounts" ($item.refreshMounts | default false)
    "probe" (merge dict ($item.probe | default dict) (dict "request" dict))
    "register" (merge dict ($item.register | default dict) (dict "manifests" list))
    "leaderElection" (set (omit $root.Values.leaderElection) "leaseName" "")
  -}}
  {{- /* `omit` makes a shallow copy. `merge` would mix the item's values with those of `certificate`. */ -}}
  {{- $values := omit $root.Values -}}
  {{- range $key, $value := $own }}{{ $_ := set $values $key $value }}{{ end -}}
  {{- $scope := set (omit $root) "Values" $values -}}
  {{- $_ := set $scope "CertificateItem" (printf "certificates[%d] (%s)" $index $item.name) }}
{{ include $.template $scope }}
{{- end -}}
{{- end }}

{{/* Takes a list of the scope and a message. If that is about an item of `certificates`, it names the item. */}}
{{- define "certkeeper.fail" -}}
{{- $item := get (first .) "CertificateItem" -}}
{{- $message := last . -}}
{{- if and $item (regexMatch `(^|\s)(certificate\.\w|restart\b|probe\b|register\b)` $message) -}}
  {{- $message = printf "%s: %s" $item (regexReplaceAll `(^|\s)certificate\.(\w)` $message "${1}${2}") -}}
{{- end -}}
{{- fail $message -}}
{{- end }}

{{/* One list item with the objects that a certificate uses. */}}
{{- define "certkeeper.claims" }}
- holder: {{ get . "CertificateItem" | default "certificate" | quote }}
  tlsSecret: {{ include "certkeeper.tlsSecret" . | quote }}
  caSecret: {{ include "certkeeper.caSecret" . | quote }}
  externalCa: {{ .Values.certificate.externalCa | default false }}
  lease: {{ and (include "certkeeper.usesElection" .) (include "certkeeper.leaseName" .) | quote }}
  delay: {{ include "certkeeper.milliseconds" (.Values.certificate.propagationDelay | default "2m") }}
  restarts:
    {{- range .Values.restart }}
    {{- $rule := include "certkeeper.rights.object" (dict "reference" . "root" $) | fromYaml }}
    - {{ printf "%s/%s" (first $rule.resources) (first $rule.resourceNames) | quote }}
    {{- end }}
  registers:
    {{- range tpl (toYaml .Values.register.manifests) . | fromYamlArray }}
    - {{ printf "%s/%s" .kind .metadata.name | quote }}
    {{- end }}
{{- end }}

{{- define "certkeeper.check.list" -}}
{{- $values := .Values -}}
{{- if include "certkeeper.isEmbedded" . -}}
  {{- fail (printf "certificates does not work in mode %s, which delivers one certificate to your Pod: use certificate, or set mode to deployment or job" $values.mode) -}}
{{- else if eq (include "certkeeper.mode" .) "operator" -}}
  {{- fail (printf "certificates has no effect in mode %s, which reads its certificates from resources in the cluster: remove it, or set mode to deployment or job" $values.mode) -}}
{{- end -}}
{{- $names := dict -}}
{{- range $values.certificates -}}
  {{- if hasKey $names .name }}{{ fail (printf "certificates: two items have the name %q: rename one" .name) }}{{ end -}}
  {{- $_ := set $names .name true -}}
{{- end -}}
{{- if not (include "certkeeper.usesCertificateValue" .) -}}
  {{- range $name, $given := dict "restart" $values.restart "refreshMounts" $values.refreshMounts
    "probe" (values $values.probe | compact) "register" (values $values.register | compact) -}}
    {{- if $given }}{{ fail (printf "%s applies only to the value certificate, which is not set: move it into an item of certificates" $name) }}{{ end -}}
  {{- end -}}
  {{- if $values.leaderElection.leaseName -}}
    {{- fail "leaderElection.leaseName has no effect on certificates, whose Leases are named after their TLS Secrets: remove it" -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Refuses two certificates that would overwrite each other's objects. They may share a CA and a target. */}}
{{- define "certkeeper.check.clashes" -}}
{{- $all := include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.claims") | fromYamlArray -}}
{{- range $index, $one := $all -}}
  {{- range $otherIndex, $other := $all -}}
    {{- if eq $one.tlsSecret $other.caSecret -}}
      {{- fail (printf "the Secret %s is the TLS Secret of %s and the CA Secret of %s: change tlsSecret or caSecret" $one.tlsSecret $one.holder $other.holder) -}}
    {{- end -}}
    {{- if and (eq $one.caSecret $other.caSecret) $one.externalCa (not $other.externalCa) -}}
      {{- if eq $.Values.mode "job" -}}
        {{- fail (printf "%s uses the CA of %s, but in mode job it would learn of a new CA only at its next run, and calls would fail meanwhile: set mode to deployment" $one.holder $other.holder) -}}
      {{- else if gt (int64 $one.delay) (int64 $other.delay) -}}
        {{- fail (printf "%s has a longer propagationDelay than %s, which rotates their CA and would not wait for it: give the latter the longest" $one.holder $other.holder) -}}
      {{- end -}}
    {{- end -}}
    {{- if lt $index $otherIndex -}}
      {{- $both := printf "%s and %s" $one.holder $other.holder -}}
      {{- if eq $one.tlsSecret $other.tlsSecret -}}
        {{- fail (printf "%s would both write the Secret %s: give one of them another tlsSecret" $both $one.tlsSecret) -}}
      {{- end -}}
      {{- if and (eq $one.caSecret $other.caSecret) (not $one.externalCa) (not $other.externalCa) -}}
        {{- fail (printf "%s would both manage the CA in the Secret %s: give one of them another caSecret, or to share the CA, set externalCa on all but one" $both $one.caSecret) -}}
      {{- end -}}
      {{- if and $one.lease (eq $one.lease $other.lease) -}}
        {{- fail (printf "%s would both use the Lease %s: change leaderElection.leaseName" $both $one.lease) -}}
      {{- end -}}
      {{- range $one.restarts -}}
        {{- if has . ($other.restarts | default list) -}}
          {{- fail (printf "%s would both restart %s, and each would undo the other's record of that restart: keep it in the restart of one, or have the server reload its certificates" $both .) -}}
        {{- end -}}
      {{- end -}}
      {{- range $one.registers -}}
        {{- if has . ($other.registers | default list) -}}
          {{- fail (printf "%s would both create %s: keep it in the register.manifests of one, and name it in the other's inject" $both .) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
