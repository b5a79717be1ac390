#!/usr/bin/env bash
# Installs a binary, its kubectl plugin link, its completions and the chart under a prefix.
# Usage: install-files.sh BINARY PREFIX
set -euo pipefail
umask 022

repository=$(dirname "$(realpath "$0")")/..
binary=$(realpath --canonicalize-existing "$1")
# make does not expand the ~ of PREFIX=~/.local, nor does every shell.
prefix=${2/#\~\//$HOME/}

install_completion() {
  local script
  script=$("$repository/hack/run-binary.sh" "$binary" completion "$1")
  mkdir -p "$(dirname "$prefix/share/$2")"
  printf '%s\n' "$script" >"$prefix/share/$2"
}

install -D -m 0755 "$binary" "$prefix/bin/certkeeper"
ln -sf certkeeper "$prefix/bin/kubectl-certkeeper"

install_completion bash bash-completion/completions/certkeeper
install_completion zsh zsh/site-functions/_certkeeper
install_completion fish fish/vendor_completions.d/certkeeper.fish

# A template left by an older version would still be rendered.
rm -rf "$prefix/share/certkeeper/chart"
mkdir -p "$prefix/share/certkeeper"
cp -R --no-preserve=mode "$repository/charts/certkeeper" "$prefix/share/certkeeper/chart"
