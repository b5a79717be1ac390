{{- define "certkeeper.configMap" }}
{{- with include "certkeeper.configFiles" . }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "certkeeper.metadata" (dict "root" $ "suffix" "-config") | nindent 2 }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
{{- end }}

{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.configMap") }}
{{- with .Values.operator.settings }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "certkeeper.metadata" (dict "root" $ "suffix" "-settings") | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
