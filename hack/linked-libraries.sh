#!/usr/bin/env bash
# Lists the libraries in a static binary, by the Debian packages that this machine builds its architecture with.
# Each line has the name, the licence, the copyright file, the package, and its version, architecture and source.
# Usage: linked-libraries.sh BINARY
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=hack/architectures.sh
source "$(dirname "$(realpath "$0")")/architectures.sh"

if ! command -v dpkg-query >/dev/null; then
  echo "The licences of the linked libraries are read from Debian packages: build on Debian or Ubuntu" >&2
  exit 1
fi

architecture=$(architecture_of "$1")
sysroot=$(sysroot_of "$architecture")
runtime="/usr/lib/gcc/*/$(g++ -dumpversion)"

query() {
  dpkg-query "--admindir=$sysroot/var/lib/dpkg" "$@"
}

# A file of each library finds its package on any release of Debian.
table="\
boost          /usr/include/boost/version.hpp  BSL-1.0
c-ares         /usr/include/ares.h             MIT
cli11          /usr/include/CLI/CLI.hpp        BSD-3-Clause
fmt            /usr/include/fmt/format.h       MIT
glibc          /usr/include/stdio.h            LGPL-2.1-or-later
libgcc         $runtime/libgcc_eh.a            GPL-3.0-or-later WITH GCC-exception-3.1
libstdc++      $runtime/libstdc++.a            GPL-3.0-or-later WITH GCC-exception-3.1
libyaml        /usr/include/yaml.h             MIT
nlohmann-json  /usr/include/nlohmann/json.hpp  MIT
openssl        /usr/include/openssl/ssl.h      Apache-2.0
spdlog         /usr/include/spdlog/spdlog.h    MIT"

# Each search reads dpkg's whole database, so there is only one.
mapfile -t files < <(awk '{ print $2 }' <<<"$table")
owners=$(query --search "${files[@]}")

while read -r name file licence; do
  owner=$(grep --max-count=1 "/${file##*/}$" <<<"$owners")
  package=${owner%%:*}
  printf '%s\t' "$name" "$licence" "$sysroot/usr/share/doc/$package/copyright" "$package"
  # shellcheck disable=SC2016 # dpkg-query expands these.
  query --show --showformat='${Version}\t${Architecture}\t${source:Package}\n' "$package" | sed -n 1p
done <<<"$table"
