# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  name: certkeeper
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: certkeeper
  namespace: certkeeper
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
  name: certkeeper:certkeeper
rules:
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get, list, watch, create, patch]
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list, watch, patch]
- apiGroups: [certkeeper.dev]
  resources: [servingcertificates]
  verbs: [get, list, watch, patch]
- apiGroups: [certkeeper.dev]
  resources: [servingcertificates/status]
  verbs: [patch]
- apiGroups: ['']
  resources: [services]
  verbs: [get, list, watch]
- apiGroups: [certkeeper.dev]
  resources: [servingcertificates]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, list, watch, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, patch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
  name: certkeeper:certkeeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: certkeeper:certkeeper
subjects:
- kind: ServiceAccount
  name: certkeeper
  namespace: certkeeper
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: certkeeper
  namespace: certkeeper
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
spec:
  replicas: 1
  selector:
    matchLabels:
      certkeeper.dev/instance: certkeeper
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: certkeeper
        app.kubernetes.io/name: certkeeper
        app.kubernetes.io/version: 0.1.0
        certkeeper.dev/instance: certkeeper
    spec:
      serviceAccountName: certkeeper
      automountServiceAccountToken: true
      enableServiceLinks: false
      containers:
      - name: certkeeper
        args: [operator, '--listen=:9402']
        ports:
        - name: certkeeper
          containerPort: 9402
        livenessProbe:
          httpGet:
            path: /healthz
            port: 9402
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: 9402
          periodSeconds: 5
          timeoutSeconds: 5
        image: certkeeper:0.1.0
        imagePullPolicy: IfNotPresent
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 5m
            memory: 16Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
