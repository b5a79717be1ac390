{{- $certkeeper := .Subcharts.certkeeper -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
{{ include "certkeeper.roles" $certkeeper }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  webhook.py: {{ required "add --set-file script=examples/example_webhook.py" .Values.script | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        {{- include "certkeeper.podLabels" $certkeeper | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        {{- /* OpenShift assigns a user and an fsGroup from the namespace's range, and refuses any other. */}}
        {{- if and .Values.user (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        runAsUser: {{ int .Values.user }}
        # The key is readable by its group.
        fsGroup: {{ int .Values.user }}
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        {{- include "certkeeper.container" $certkeeper | nindent 8 }}
      containers:
        - name: webhook
          image: {{ .Values.image }}
          command: [python3, /app/webhook.py]
          args: [--host=0.0.0.0, --shutdown-delay=5, "--cert-dir={{ $certkeeper.Values.files.dir }}"]
          readinessProbe:
            tcpSocket: {port: 9443}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: app
              mountPath: /app
            {{- include "certkeeper.volumeMount" $certkeeper | nindent 12 }}
      volumes:
        - name: app
          configMap:
            name: {{ .Release.Name }}
        {{- include "certkeeper.volumes" $certkeeper | nindent 8 }}
