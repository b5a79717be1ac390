# An operator's install manifest in the style of kubebuilder, written for cert-manager. Nothing in it names certkeeper.
# `make demo-cert-manager` applies it as it is, and runs example_webhook.py in place of the Deployment's Pod.
apiVersion: v1
kind: Namespace
metadata:
  name: ledger-system
---
apiVersion: v1
kind: Service
metadata:
  name: ledger-webhook-service
  namespace: ledger-system
spec:
  selector:
    control-plane: controller-manager
  ports:
    - port: 9443
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger-controller-manager
  namespace: ledger-system
spec:
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
        - name: manager
          image: registry.example.com/ledger:1.0.0
          volumeMounts:
            - name: webhook-certs
              mountPath: /var/run/serving-certs
              readOnly: true
      volumes:
        - name: webhook-certs
          secret:
            secretName: webhook-server-cert
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: ledger-serving-cert
  namespace: ledger-system
spec:
  secretName: webhook-server-cert
  dnsNames:
    - ledger-webhook-service.ledger-system.svc
    - ledger-webhook-service.ledger-system.svc.cluster.local
  issuerRef:
    kind: Issuer
    name: ledger-selfsigned-issuer
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: ledger-selfsigned-issuer
  namespace: ledger-system
spec:
  selfSigned: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ledger-validating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: ledger-system/ledger-serving-cert
webhooks:
  - name: vconfigmap.ledger.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: ledger-webhook-service
        namespace: ledger-system
        port: 9443
        path: /validate--v1-configmap
    objectSelector:
      matchLabels:
        example.com/review: ledger-system
    rules:
      - operations: [CREATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
