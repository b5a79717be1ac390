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
apiVersion: batch/v1
kind: Job
metadata:
  name: my-service-certkeeper-1-40372c
  namespace: my-namespace
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
spec:
  backoffLimit: 6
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
      restartPolicy: Never
      containers:
      - name: certkeeper
        args: [ensure, --inject=validatingwebhookconfiguration/my-configuration, --service=my-service]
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
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: my-service-certkeeper
  namespace: my-namespace
  labels:
    app.kubernetes.io/instance: my-service
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: my-service-certkeeper
spec:
  schedule: 17 * * * *
  concurrencyPolicy: Replace
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 6
      template:
        metadata:
          labels:
            app.kubernetes.io/instance: my-service
            app.kubernetes.io/managed-by: Helm
            app.kubernetes.io/name: certkeeper
            app.kubernetes.io/version: 0.1.0
            certkeeper.dev/instance: my-service-certkeeper
        spec:
          serviceAccountName: my-service-certkeeper
          automountServiceAccountToken: true
          enableServiceLinks: false
          restartPolicy: Never
          containers:
          - name: certkeeper
            args: [ensure, --inject=validatingwebhookconfiguration/my-configuration, --service=my-service]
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
