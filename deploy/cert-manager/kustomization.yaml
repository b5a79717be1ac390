# The chart's mode cert-manager, with its CRDs. docs/install.md shows how to set the image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../charts/certkeeper/files
  - install.yaml
patches:
  # That folder also holds the CRD of the other mode.
  - target: {kind: CustomResourceDefinition, name: '.*\.certkeeper\.dev'}
    patch: '{$patch: delete, kind: CustomResourceDefinition, metadata: {name: any}}'
