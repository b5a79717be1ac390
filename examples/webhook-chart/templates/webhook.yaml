apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name }}
  ports:
    - port: 9443
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}.{{ .Release.Namespace }}
webhooks:
  - name: owner.example.com
    # No caBundle: certkeeper writes it.
    clientConfig:
      service:
        name: {{ .Release.Name }}
        namespace: {{ .Release.Namespace }}
        port: 9443
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
    objectSelector:
      matchLabels:
        example.com/review: {{ .Release.Namespace }}
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
