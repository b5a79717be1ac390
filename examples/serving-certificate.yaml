# For `certkeeper operator`: a certificate for the Service hook in the namespace default, and a webhook that trusts it.
apiVersion: certkeeper.dev/v1alpha1
kind: ServingCertificate
metadata:
  name: hook
  namespace: default
spec:
  service: hook
  tlsValidity: 30d
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: hook
  annotations:
    certkeeper.dev/inject-ca-from: default/hook
webhooks:
  - name: owner.example.com
    clientConfig:
      service: {name: hook, namespace: default}
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
    objectSelector:
      matchLabels:
        example.com/review: default
    sideEffects: None
    admissionReviewVersions: [v1]
