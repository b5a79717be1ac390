{{- if eq .Values.mode "job" }}
{{- $pod := include "certkeeper.podTemplate" . }}
{{- /*
No hook: one before the install would wait for targets that do not exist yet, and one after it would never start under
--wait, which waits for Pods that need the Secret. A Job's Pod cannot be changed, so each revision has its own Job; the
hash does the same for tools that render every revision as the first.
*/}}
{{- $fullname := include "certkeeper.fullname" . }}
{{- $hash := print $fullname $pod | sha256sum | trunc 6 }}
{{- $name := printf "%s-%d-%s" (trunc 48 $fullname | trimSuffix "-") .Release.Revision $hash }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "certkeeper.metadata" (dict "root" . "name" $name) | nindent 2 }}
spec:
  backoffLimit: {{ .Values.job.backoffLimit }}
  template:
    {{- $pod | nindent 4 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "certkeeper.metadata" (dict "root" .) | nindent 2 }}
spec:
  schedule: {{ .Values.job.schedule | quote }}
  {{- /* A run may be cut short at any point, whereas under Forbid one that never starts would stop all renewals. */}}
  concurrencyPolicy: Replace
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: {{ .Values.job.backoffLimit }}
      template:
        {{- $pod | nindent 8 }}
{{- end }}
