#!/usr/bin/env bash
# Copies a TLS Secret into a directory, now and after each change, as a kubelet does for a Secret volume.
# It ends when the API server closes the watch, after 30 minutes or more.
set -euo pipefail

if (($# != 3)); then
  echo "Usage: $0 NAMESPACE SECRET DIRECTORY" >&2
  exit 2
fi
namespace=$1 secret=$2 directory=$3

# One rename replaces all three files, so a server never reads a certificate with another's key.
write_files() {
  local cert key ca version
  while IFS=, read -r cert key ca; do
    version=$(mktemp -d "$directory/..XXXXXX")
    base64 -d <<<"$cert" >"$version/tls.crt"
    base64 -d <<<"$key" >"$version/tls.key"
    base64 -d <<<"$ca" >"$version/ca.crt"
    ln -sfn "${version##*/}" "$directory/..next"
    mv -T "$directory/..next" "$directory/..data"
  done
}

mkdir -p "$directory"
ln -sf ..data/tls.crt ..data/tls.key ..data/ca.crt "$directory"
exec kubectl get secrets --namespace "$namespace" --field-selector "metadata.name=$secret" --watch \
  --output 'jsonpath={.data.tls\.crt},{.data.tls\.key},{.data.ca\.crt}{"\n"}' > >(write_files)
