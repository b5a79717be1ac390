#!/usr/bin/env bash
# Installs the missing Debian packages of the named groups, and leaves no service running or enabled.
# Usage: install-packages.sh GROUP...
#        install-packages.sh --list-libraries
set -euo pipefail

boost='libboost-dev libboost-url-dev'
if grep -qs '^VERSION_CODENAME=bookworm$' /etc/os-release; then
  boost='libboost1.81-dev libboost-url1.81-dev' # Debian 12's default Boost is too old.
fi
libraries="$boost libssl-dev nlohmann-json3-dev libfmt-dev libspdlog-dev libyaml-dev libc-ares-dev libcli11-dev"
if [[ ${1:-} == --list-libraries ]]; then
  echo "$libraries"
  exit 0
fi

declare -A groups=(
  [build]="g++ binutils cmake ninja-build ccache git $libraries catch2 librapidcheck-dev"
  [release]='python3 python3-yaml'
  [cross-amd64]='g++-x86-64-linux-gnu'
  [cross-arm64]='g++-aarch64-linux-gnu'
  [cluster]='etcd-server openssl curl ca-certificates python3 python3-cryptography python3-yaml'
  [unit]='openssl default-jre-headless'
  [test]='python3-pytest python3-pytest-xdist python3-pytest-timeout nginx prometheus faketime buildah iproute2 zsh fish'
  [node]='containerd runc containernetworking-plugins catatonit iptables'
  [bench]='gnuplot-nox linux-perf heaptrack'
  [clang]='clang-19 libclang-rt-19-dev openssl'
  [lint]='clang-19 clang-format-19 clang-tidy-19 shellcheck mypy python3-typeshed python3-pytest python3-cryptography'
)
declare -A services=([etcd-server]=etcd [nginx]=nginx [prometheus]=prometheus [containerd]=containerd)

policy=/usr/sbin/policy-rc.d

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# Debian starts a service as it installs it, unless this program forbids that.
forbid_service_starts() {
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root install -m 0755 /dev/stdin "$policy"
  fi
}

disable_services_of() {
  for package; do
    if [[ -n ${services[$package]:-} ]] && command -v systemctl >/dev/null; then
      as_root systemctl --quiet disable --now "${services[$package]}" 2>/dev/null ||
        as_root systemctl --quiet disable "${services[$package]}" # --now needs a running systemd.
    fi
  done
}

missing=()
for group; do
  for package in ${groups[$group]}; do
    is_installed "$package" || missing+=("$package")
  done
done

if ((${#missing[@]} == 0)); then
  exit 0
elif ! command -v apt-get >/dev/null; then
  echo "This system has no apt-get. Going on as if it had its own versions of: ${missing[*]}" >&2
  exit 0
fi

echo "Installing Debian packages: ${missing[*]}" >&2
forbid_service_starts
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
disable_services_of "${missing[@]}"
