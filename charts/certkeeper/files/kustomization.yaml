# Kustomize reads no file outside a kustomization's folder. This lets the bases in deploy/ use the CRDs without copying them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [servingcertificates.yaml, cert-manager-crds.yaml]
