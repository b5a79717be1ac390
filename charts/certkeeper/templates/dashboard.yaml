{{- if .Values.metrics.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "certkeeper.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.metrics.dashboard.labels) | nindent 2 }}
data:
  certkeeper.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
