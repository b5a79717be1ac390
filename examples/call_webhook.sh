#!/usr/bin/env bash
# Makes the API server call the example webhook of a namespace, with a dry run of a ConfigMap that the webhook reviews.
set -euo pipefail

namespace=${1:?Usage: $0 NAMESPACE}

exec kubectl create --namespace "$namespace" --dry-run=server --validate=false --filename - <<EOF
apiVersion: v1
kind: ConfigMap
metadata:
  name: sample
  labels: {example.com/review: "$namespace", owner: me}
EOF
