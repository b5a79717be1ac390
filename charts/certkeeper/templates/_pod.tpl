{{/*
Another chart includes certkeeper.container, certkeeper.volumes, certkeeper.volumeMount, certkeeper.podLabels and
certkeeper.roles, each with .Subcharts.certkeeper.
*/}}

{{/*
Items of `containers` or, in modes sidecar and init, of `initContainers`.

A Pod is unready while its sidecar has not passed its startup or readiness probe, also after a restart. So the sidecar
has neither, and an init container, which runs only once, holds the server back until its files are there.
*/}}
{{- define "certkeeper.container" -}}
{{- if eq .Values.mode "sidecar" -}}
- name: certkeeper-init
  args:
    {{- include "certkeeper.args.firstFiles" . | nindent 4 }}
  {{- include "certkeeper.containerFields" . }}
{{ end -}}
- name: certkeeper
  args:
    {{- include "certkeeper.args" . | nindent 4 }}
  {{- if include "certkeeper.isLongRunning" . }}
  {{- include "certkeeper.probes" . | nindent 2 }}
  {{- end }}
  {{- include "certkeeper.containerFields" . }}
{{- end }}

{{- define "certkeeper.containerFields" }}
  {{- $configFiles := include "certkeeper.configFiles" . }}
  {{- $embedded := include "certkeeper.isEmbedded" . }}
  image: {{ include "certkeeper.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  env:
    - name: POD_NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    {{- with $configFiles }}
    {{- /* The files are read once, so a change must replace the Pod. */}}
    - name: CONFIG_CHECKSUM
      value: {{ sha256sum . | quote }}
    {{- end }}
    {{- with .Values.extraEnv }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- if or $embedded $configFiles .Values.extraVolumeMounts }}
  volumeMounts:
    {{- if $embedded }}
    - name: certkeeper-files
      mountPath: {{ .Values.files.dir | quote }}
    {{- end }}
    {{- if $configFiles }}
    - name: certkeeper-config
      mountPath: /var/run/certkeeper-config
      readOnly: true
    {{- end }}
    {{- with .Values.extraVolumeMounts }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
  terminationMessagePolicy: FallbackToLogsOnError
  {{- pick .Values "resources" "securityContext" | toYaml | nindent 2 }}
{{- end }}

{{- define "certkeeper.probes" -}}
ports:
  - name: certkeeper
    containerPort: {{ .Values.port }}
livenessProbe:
  httpGet: {path: /healthz, port: {{ .Values.port }}}
  timeoutSeconds: 5
{{- if eq .Values.mode "sidecar" }}
restartPolicy: Always
{{- else }}
readinessProbe:
  httpGet: {path: /readyz, port: {{ .Values.port }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
{{- end }}

{{/* Items of the Pod's `volumes`. */}}
{{- define "certkeeper.volumes" -}}
{{- $volumes := .Values.extraVolumes -}}
{{- if include "certkeeper.isEmbedded" . -}}
  {{- $volumes = append $volumes (dict "name" "certkeeper-files" "emptyDir" (dict "medium" "Memory" "sizeLimit" "8Mi")) -}}
{{- end -}}
{{- if include "certkeeper.configFiles" . -}}
  {{- $source := dict "name" (printf "%s-config" (include "certkeeper.fullname" .)) -}}
  {{- $volumes = append $volumes (dict "name" "certkeeper-config" "configMap" $source) -}}
{{- end -}}
{{- with $volumes }}{{ toYaml . }}{{ end -}}
{{- end }}

{{/* One item of the server's `volumeMounts`: tls.crt, tls.key and ca.crt, in files.dir. */}}
{{- define "certkeeper.volumeMount" -}}
- name: certkeeper-files
  mountPath: {{ .Values.files.dir | quote }}
  readOnly: true
{{- end }}

{{- define "certkeeper.podTemplate" -}}
metadata:
  labels:
    {{- merge (include "certkeeper.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 4 }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "certkeeper.serviceAccountName" . | quote }}
  automountServiceAccountToken: true
  {{- /* With service links, a Service named certkeeper would set CERTKEEPER_ variables, which are read as flags. */}}
  enableServiceLinks: false
  {{- if eq .Values.mode "job" }}
  restartPolicy: Never
  {{- end }}
  containers:
    {{- include "certkeeper.container" . | nindent 4 }}
  {{- with include "certkeeper.volumes" . }}
  volumes:
    {{- . | nindent 4 }}
  {{- end }}
  {{- with .Values.podSecurityContext }}
  securityContext:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
  {{- with get $.Values $field }}
  {{- dict $field . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if and (gt (int .Values.replicas) 1) (not .Values.topologySpreadConstraints) }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "certkeeper.podLabels" $ | nindent 10 }}
    {{- end }}
  {{- end }}
{{- end }}
