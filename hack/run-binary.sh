#!/usr/bin/env bash
# Runs a binary, under QEMU if it is for another architecture. It needs no binfmt handler.
# Usage: run-binary.sh BINARY ARGUMENT...
set -euo pipefail
# shellcheck source=hack/architectures.sh
source "$(dirname "$(realpath "$0")")/architectures.sh"

binary=$(realpath --canonicalize-existing "$1")
shift
architecture=$(architecture_of "$binary")
[[ $architecture != "$native" ]] || exec "$binary" "$@"

if ! emulator=$(emulator_of "$architecture"); then
  echo "$binary is for $architecture, and QEMU is missing: run hack/install-cross-tools.sh $architecture" >&2
  exit 1
fi
exec "$emulator" "$binary" "$@"
