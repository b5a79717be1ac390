{{- define "certkeeper.jobs" }}
{{- if eq .Values.mode "job" }}
{{- $pod := include "certkeeper.podTemplate" . }}
{{- /*
The Job is not a Helm hook. A pre-install hook would wait for targets that do not exist yet. Under --wait, a post-install
hook would never start, because Helm first waits for the Pods that need the Secret.

A Job cannot be changed, so its name holds the revision. It also holds a hash of the Pod, for tools such as Argo CD that
always render revision 1.
*/}}
{{- $fullname := include "certkeeper.fullname" . }}
{{- $hash := print $fullname $pod | sha256sum | trunc 6 }}
{{- $name := printf "%s-%d-%s" (trunc 48 $fullname | trimSuffix "-") .Release.Revision $hash }}
---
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
  {{- /* Replacing a run is safe at any point. Under Forbid, one stuck Pod would stop all later renewals. */}}
  concurrencyPolicy: Replace
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: {{ .Values.job.backoffLimit }}
      template:
        {{- $pod | nindent 8 }}
{{- end }}
{{- end }}

{{- include "certkeeper.forEachCertificate" (dict "root" . "template" "certkeeper.jobs") }}
