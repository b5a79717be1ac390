# The chart's mode operator, with its CRD. docs/install.md shows how to set the image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../charts/certkeeper/files
  - install.yaml
patches:
  # That folder also holds the CRDs of the other mode.
  - target: {kind: CustomResourceDefinition, name: '.*\.cert-manager\.io'}
    patch: '{$patch: delete, kind: CustomResourceDefinition, metadata: {name: any}}'
