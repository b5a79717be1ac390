#!/usr/bin/env bash
# Copies the licences of all that is linked into a static binary, from the Debian packages that it was built with.
# Usage: copy-licences.sh BINARY DIRECTORY
set -euo pipefail

"$(dirname "$(realpath "$0")")/linked-libraries.sh" "$1" | while IFS=$'\t' read -r name _ copyright _; do
  install -D -m 0644 "$copyright" "$2/$name"
done
# The files above only refer to these texts.
install -m 0644 /usr/share/common-licenses/{Apache-2.0,GPL-3,LGPL-2.1} "$2/"
