# The webhook of docs/tutorial.md. It has no caBundle, because certkeeper writes that.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Service
metadata:
  name: hook
  namespace: shop
spec:
  selector:
    app: hook
  ports:
    - port: 9443
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: shop
webhooks:
  - name: owner.example.com
    clientConfig:
      service: {name: hook, namespace: shop, port: 9443}
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
    objectSelector:
      matchLabels:
        example.com/review: shop
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
