{{- define "certkeeper.serviceAccount" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "certkeeper.metadata" (dict "root" . "name" (include "certkeeper.serviceAccountName" .)) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if not (include "certkeeper.isEmbedded" .) }}
{{- if and .Values.serviceAccount.create (tpl .Values.serviceAccount.name .) }}
{{- include "certkeeper.serviceAccount" . }}
{{- else if .Values.serviceAccount.create }}
{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.serviceAccount") }}
{{- end }}
{{- if .Values.rbac.create }}
{{ include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.roles") }}
{{- end }}
{{- end }}
