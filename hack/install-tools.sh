#!/usr/bin/env bash
# Fills a directory with links to the programs that Debian lacks, installing the missing ones into the user's cache.
# Usage: install-tools.sh DIRECTORY PROGRAM...
#
# A program comes from KUBEBUILDER_ASSETS or PATH, else from conda-forge, else from its project's release downloads.
# With KUBERNETES_VERSION set (1.29, say), a control plane of another version is passed over.
set -euo pipefail
shopt -s inherit_errexit

version=${KUBERNETES_VERSION:-1.34}
helm_version=4.2.0
ruff_version=0.16
kubernetes_releases=${KUBERNETES_RELEASE_URL:-https://dl.k8s.io/release}
helm_releases=${HELM_RELEASE_URL:-https://get.helm.sh}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/certkeeper

say() {
  echo "$*" >&2
}

fail() {
  say "$*"
  exit 1
}

prefix_of() {
  if [[ $1 == ruff ]]; then echo "$cache/ruff"; else echo "$cache/kubernetes-$version"; fi
}

is_usable() {
  local file=$1
  [[ -x $file ]] || return
  if [[ -n ${KUBERNETES_VERSION:-} && ${file##*/} == kube-* ]]; then
    [[ $("$file" --version) =~ \ v"$version"([^0-9]|$) ]]
  fi
}

locate() {
  local program=$1 file
  for file in "${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS/$program}" "${beside_server:+$beside_server/$program}" \
    "$(command -v "$program")" "$(prefix_of "$program")/bin/$program"; do
    if is_usable "$file"; then
      realpath "$file"
      return
    fi
  done
  return 1
}

install_from_conda() {
  local program=$1 conda prefix action=create
  local packages=("kubernetes-server=$version" "kubernetes-client=$version" kubernetes-helm)
  [[ $program != ruff ]] || packages=("ruff=$ruff_version")
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  prefix=$(prefix_of "$program")
  if [[ -d $prefix/conda-meta ]]; then action=install; else rm -rf "$prefix"; fi
  say "Installing ${packages[*]} from conda-forge into $prefix"
  "$conda" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
}

fetch() {
  curl --fail --silent --show-error --location --retry 3 "$@"
}

download_verified() {
  local url=$1 checksum_url=$2 file=$3 checksum
  say "Downloading $url"
  checksum=$(fetch "$checksum_url")
  fetch --output "$file" "$url"
  [[ $(sha256sum <"$file") == "${checksum%% *} "* ]] || fail "$url does not match its checksum: not installed"
}

install_from_release() (
  local program=$1 architecture release url staging
  architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  mkdir -p "$(prefix_of "$program")/bin"
  staging=$(mktemp -d "$cache/download-XXXXXX")
  trap 'rm -rf "$staging"' EXIT
  if [[ $program == helm ]]; then
    url=$helm_releases/helm-v$helm_version-linux-$architecture.tar.gz
    download_verified "$url" "$url.sha256sum" "$staging/archive"
    tar -xzf "$staging/archive" -C "$staging" --strip-components=1 "linux-$architecture/helm"
  else
    release=v$version
    [[ $version == *.*.* ]] || release=$(fetch "$kubernetes_releases/stable-$version.txt")
    url=$kubernetes_releases/$release/bin/linux/$architecture/$program
    download_verified "$url" "$url.sha256" "$staging/$program"
  fi
  chmod +x "$staging/$program"
  mv "$staging/$program" "$(prefix_of "$program")/bin/"
)

install_program() {
  case $1 in
    kube* | helm) if ! install_from_conda "$1"; then install_from_release "$1"; fi ;;
    ruff) install_from_conda ruff || fail "ruff is missing: put it on PATH, or install micromamba, mamba or conda" ;;
    *) fail "$1 is missing: put it on PATH" ;;
  esac
}

directory=$1
shift
mkdir -p "$directory"
for program; do
  if ! locate "$program" >/dev/null; then
    install_program "$program"
  fi
  file=$(locate "$program") || fail "The installed $program is not of Kubernetes $version: remove $(prefix_of "$program")"
  [[ $directory/$program -ef $file ]] || ln -sf "$file" "$directory/$program"
  # The kubectl that came with the server matches its version.
  [[ $program != kube-apiserver ]] || beside_server=${file%/*}
done
