{{- if .Values.certificates }}{{ include "certkeeper.check.list" . }}{{ end -}}
{{- $_ := include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.validate") -}}
{{- if .Values.certificates }}{{ include "certkeeper.check.clashes" . }}{{ end -}}
