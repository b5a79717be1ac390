#!/usr/bin/env bash
# Builds the image of a static binary. Nothing is pulled. BUILDER chooses between buildah and docker.
# Usage: build-image.sh BINARY NAME:TAG
set -euo pipefail
umask 022

hack=$(dirname "$(realpath "$0")")
# shellcheck source=hack/architectures.sh
source "$hack/architectures.sh"
binary=$1
image=$2

if ! builder=$(command -v "${BUILDER:-buildah}" || command -v "${BUILDER:-docker}"); then
  echo "No builder is installed: install ${BUILDER:-buildah or docker}" >&2
  exit 1
fi
"$hack/require-static.sh" "$binary"
version=$("$hack/binary-version.sh" "$binary")

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
install -D -m 0755 "$binary" "$context/root/certkeeper"
"$hack/copy-licences.sh" "$binary" "$context/root/licences"

"$builder" build --file "$hack/Containerfile" --tag "$image" --platform "linux/$(architecture_of "$binary")" \
  --label org.opencontainers.image.title=certkeeper --label "org.opencontainers.image.version=$version" "$context"
