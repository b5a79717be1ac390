# Generated from charts/certkeeper by `make manifests`. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- path: clusterrole-patch.yaml
  target:
    kind: ClusterRole
    name: certkeeper:certkeeper
- path: deployment-patch.yaml
  target:
    kind: Deployment
    name: certkeeper
