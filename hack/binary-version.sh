#!/usr/bin/env bash
# Prints the version of a binary, such as 0.1.0.
# Usage: binary-version.sh BINARY
set -euo pipefail

if [[ ! $("$(dirname "$(realpath "$0")")/run-binary.sh" "$1" version) =~ [0-9]+\.[0-9]+\.[0-9]+ ]]; then
  echo "$1 prints no version: build it with 'make build'" >&2
  exit 1
fi
echo "${BASH_REMATCH[0]}"
