# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
- op: add
  path: /rules/-
  value:
    apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
- op: add
  path: /rules/-
  value:
    apiGroups: ['']
    resources: [services]
    verbs: [get]
