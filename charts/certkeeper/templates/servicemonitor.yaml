{{- define "certkeeper.serviceMonitor" }}
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "certkeeper.metadata" (dict "root" $ "suffix" "-metrics") | nindent 2 }}
spec:
  clusterIP: None
  {{- /* The metrics of an unready replica show why it is not ready, so it is scraped too. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "certkeeper.podLabels" $ | nindent 4 }}
  ports:
    - name: metrics
      port: {{ $.Values.port }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "certkeeper.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "certkeeper.podLabels" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      {{- /* Our `namespace` and `pod` labels name the certificate and its server, so Prometheus must keep them. */}}
      honorLabels: true
      relabelings:
        - action: replace
          targetLabel: job
          replacement: {{ include "certkeeper.scrapeJob" $ | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.serviceMonitor") }}
