{{- define "certkeeper.deployment" }}
{{- if has (include "certkeeper.mode" .) (list "deployment" "operator") }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "certkeeper.metadata" (dict "root" .) | nindent 2 }}
  {{- with include "certkeeper.crds" . | fromYaml | keys | sortAlpha }}
  annotations:
    certkeeper.dev/crds: {{ join "," . | quote }}
  {{- end }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "certkeeper.podLabels" . | nindent 6 }}
  template:
    {{- include "certkeeper.podTemplate" . | nindent 4 }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "certkeeper.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "certkeeper.podLabels" . | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}

{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.deployment") }}
