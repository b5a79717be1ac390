# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: certkeeper
  namespace: certkeeper
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      certkeeper.dev/instance: certkeeper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
  name: certkeeper:certkeeper
  namespace: certkeeper
rules:
- apiGroups: [coordination.k8s.io]
  resourceNames: [certkeeper]
  resources: [leases]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resourceNames: ['certkeeper:certkeeper']
  resources: [roles]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: certkeeper
    app.kubernetes.io/name: certkeeper
    app.kubernetes.io/version: 0.1.0
    certkeeper.dev/instance: certkeeper
  name: certkeeper:certkeeper
  namespace: certkeeper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: certkeeper:certkeeper
subjects:
- kind: ServiceAccount
  name: certkeeper
  namespace: certkeeper
