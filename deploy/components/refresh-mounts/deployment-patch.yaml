# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --refresh-mounts
