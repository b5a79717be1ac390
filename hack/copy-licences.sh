#!/usr/bin/env bash
# Copies the licences of all that is linked into the static binary, from the Debian packages that it was built with.
# Usage: copy-licences.sh DIRECTORY
set -euo pipefail
shopt -s inherit_errexit

# A file of each library, by which to find its package on any release.
declare -A files=(
  [boost]=/usr/include/boost/version.hpp
  [c-ares]=/usr/include/ares.h
  [cli11]=/usr/include/CLI/CLI.hpp
  [fmt]=/usr/include/fmt/format.h
  [glibc]=/usr/include/stdio.h
  [libstdc++]=$(realpath "$(g++ -print-file-name=libstdc++.a)")
  [nlohmann-json]=/usr/include/nlohmann/json.hpp
  [openssl]=/usr/include/openssl/ssl.h
  [spdlog]=/usr/include/spdlog/spdlog.h
  [libyaml]=/usr/include/yaml.h
)

if ! command -v dpkg-query >/dev/null; then
  echo "The licences of the linked libraries are read from Debian packages: build on Debian or Ubuntu" >&2
  exit 1
fi

for library in "${!files[@]}"; do
  owner=$(dpkg-query --search "${files[$library]}")
  install -D -m 0644 "/usr/share/doc/${owner%%:*}/copyright" "$1/$library"
done
# The files above only refer to these texts.
install -m 0644 /usr/share/common-licenses/{Apache-2.0,GPL-3,LGPL-2.1} "$1/"
