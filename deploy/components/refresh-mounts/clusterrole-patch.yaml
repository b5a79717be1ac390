# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
- op: add
  path: /rules/-
  value:
    apiGroups: ['']
    resources: [pods]
    verbs: [list, patch]
