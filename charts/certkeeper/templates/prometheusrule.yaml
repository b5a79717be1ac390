{{- define "certkeeper.prometheusRule" }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "certkeeper.metadata" (dict "root" . "labels" .Values.metrics.alerts.labels) | nindent 2 }}
spec:
  {{- if eq .Values.mode "job" }}
  {{- /* There is no running Pod to scrape, so this alert reads kube-state-metrics. */}}
  {{- $cronJob := printf "{namespace=%q, cronjob=%q}" .Release.Namespace (include "certkeeper.fullname" .) }}
  groups:
    - name: certkeeper
      rules:
        - alert: CertkeeperJobFailing
          expr: |
            time() - (
              max by (namespace, cronjob) (kube_cronjob_status_last_successful_time{{ $cronJob }})
              or max by (namespace, cronjob) (kube_cronjob_created{{ $cronJob }})
            ) > {{ .Values.job.alertAfterHours }} * 3600
          labels:
            severity: critical
          annotations:
            summary: Nothing renews the certificate in {{ .Release.Namespace }}/{{ include "certkeeper.tlsSecret" . }}.
            description: The CronJob has not succeeded for {{ .Values.job.alertAfterHours }} hours. Read the log of its last Job.
  {{- else }}
  {{- .Files.Get "files/alerts.yaml" | replace `job="certkeeper"` (printf "job=%q" (include "certkeeper.scrapeJob" .)) | fromYaml | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}

{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.prometheusRule") }}
