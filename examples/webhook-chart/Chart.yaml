apiVersion: v2
name: example-webhook
description: The example webhook, with certkeeper as its sidecar
version: 0.1.0
dependencies:
  - name: certkeeper
    version: 0.1.0
    repository: file://../../charts/certkeeper
