{{- $configuration := deepCopy .Values.configuration }}
{{- $metadata := dict "name" "hook-tls" }}
{{- if .Values.keep }}{{ $_ := set $metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}{{ end }}
{{- if eq .Values.certificate "empty" }}
apiVersion: v1
kind: Secret
metadata: {{ toJson $metadata }}
{{- else if ne .Values.certificate "none" }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace "hook-tls").data }}
{{- if or (not $data) (eq .Values.certificate "generate") }}
{{- $caKey := genPrivateKey "ecdsa" }}
{{- $ca := genCAWithKey "generated" 365 $caKey }}
{{- $leaf := genSignedCertWithKey "hook" nil (list (printf "hook.%s.svc" .Release.Namespace)) 365 $ca (genPrivateKey "ecdsa") }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
{{- $_ := set (first $configuration.webhooks).clientConfig "caBundle" (get $data "ca.crt") }}
apiVersion: v1
kind: Secret
metadata: {{ toJson $metadata }}
type: kubernetes.io/tls
data: {{ pick $data "ca.crt" "tls.crt" "tls.key" | toJson }}
{{- end }}
---
{{ toYaml $configuration }}
