# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
- op: add
  path: /spec/replicas
  value: 2
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --leader-elect
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --lease-name=certkeeper
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --owner-role=certkeeper:certkeeper
- op: add
  path: /spec/template/spec/topologySpreadConstraints
  value:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        certkeeper.dev/instance: certkeeper
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        certkeeper.dev/instance: certkeeper
