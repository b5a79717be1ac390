#!/usr/bin/env bash
# Stands in for certkeeper in `make test-arm64`.
repository=$(dirname "$(realpath "$0")")/../..
exec "$repository/hack/run-binary.sh" "$repository/build/release-arm64/certkeeper" "$@"
