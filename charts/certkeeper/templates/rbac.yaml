{{- if not (include "certkeeper.isEmbedded" .) }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "certkeeper.metadata" (dict "root" . "name" (include "certkeeper.serviceAccountName" .)) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if .Values.rbac.create }}
{{ include "certkeeper.roles" . }}
{{- end }}
{{- end }}
