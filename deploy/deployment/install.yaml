# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: my-service-certkeeper
  namespace: my-namespace
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
  name: my-namespace:my-service-certkeeper
rules:
- apiGroups: [admissionregistration.k8s.io]
  resourceNames: [my-configuration]
  resources: [validatingwebhookconfigurations]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
  name: my-namespace:my-service-certkeeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: my-namespace:my-service-certkeeper
subjects:
- kind: ServiceAccount
  name: my-service-certkeeper
  namespace: my-namespace
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
  name: my-namespace:my-service-certkeeper
  namespace: my-namespace
rules:
- apiGroups: ['']
  resourceNames: [my-service-ca]
  resources: [secrets]
  verbs: [get, list, watch, create, patch]
- apiGroups: ['']
  resourceNames: [my-service-tls]
  resources: [secrets]
  verbs: [get, list, watch, create, patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
  name: my-namespace:my-service-certkeeper
  namespace: my-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: my-namespace:my-service-certkeeper
subjects:
- kind: ServiceAccount
  name: my-service-certkeeper
  namespace: my-namespace
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-service-certkeeper
  namespace: my-namespace
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
spec:
  replicas: 1
  selector:
    matchLabels:
      certkeeper.dev/instance: my-service-certkeeper
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: my-service
        app.kubernetes.io/name: certkeeper
        app.kubernetes.io/version: 0.1.0
        certkeeper.dev/instance: my-service-certkeeper
    spec:
      serviceAccountName: my-service-certkeeper
      automountServiceAccountToken: true
      enableServiceLinks: false
      containers:
      - name: certkeeper
        args: [run, --inject=validatingwebhookconfiguration/my-configuration, --service=my-service, '--listen=:9402']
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
