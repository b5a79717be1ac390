#!/usr/bin/env bash
# Gets what it takes to build and run certkeeper for each architecture but the native one.
# Only the cross compiler is installed on the system. The libraries and QEMU are unpacked in the user's cache.
# Usage: install-cross-tools.sh ARCHITECTURE...
set -euo pipefail

hack=$(dirname "$(realpath "$0")")
# shellcheck source=hack/architectures.sh
source "$hack/architectures.sh"

for architecture; do
  cpu=$(cpu_of "$architecture")
  [[ $architecture != "$native" ]] || continue
  "$hack/install-packages.sh" "cross-$architecture"
  # The cross compiler has a glibc and a libstdc++ of its own, but those get no security updates.
  read -ra libraries <<<"libc6-dev libstdc++-$("$cpu-linux-gnu-g++" -dumpversion)-dev $("$hack/install-packages.sh" --list-libraries)"
  "$hack/unpack-packages.sh" "$(dirname "$(sysroot_of "$architecture")")" "$architecture" "${libraries[@]}"
  if ! emulator_of "$architecture" >/dev/null; then
    "$hack/unpack-packages.sh" "$qemu_folder" "$native" qemu-user-static
  fi
done
