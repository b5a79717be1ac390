#!/usr/bin/env bash
# Fails unless a binary is static, as the packages and the image bring no libraries.
# Usage: require-static.sh BINARY
set -euo pipefail

headers=$(readelf --program-headers "$1")
if [[ $headers == *INTERP* ]]; then
  echo "$1 needs shared libraries: use the static one that 'make build' leaves" >&2
  exit 1
fi
