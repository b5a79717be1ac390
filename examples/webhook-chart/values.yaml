# From the top of the repository:
#
#   helm dependency update examples/webhook-chart
#   helm install owner examples/webhook-chart --set-file script=examples/example_webhook.py \
#     --set certkeeper.image.repository=REGISTRY/certkeeper

image: python:3-slim
# The image would run as root. This is ignored on OpenShift; set it to null on another cluster that assigns users.
user: 1000
script: ""
replicas: 2

certkeeper:
  mode: sidecar
  serviceAccount:
    name: "{{ .Release.Name }}"
  certificate:
    service: "{{ .Release.Name }}"
    inject:
      - "validatingwebhookconfiguration/{{ .Release.Name }}.{{ .Release.Namespace }}"
