#!/usr/bin/env bash
# Makes a .deb and a tarball of a static binary. The same binary and commit give the same bytes.
# Usage: build-packages.sh BINARY DIRECTORY
set -euo pipefail
umask 022
export LC_ALL=C

hack=$(dirname "$(realpath "$0")")
# shellcheck source=hack/architectures.sh
source "$hack/architectures.sh"
binary=$1
directory=$2

"$hack/require-static.sh" "$binary"
version=$("$hack/binary-version.sh" "$binary")
architecture=$(architecture_of "$binary")
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$hack" log -1 --format=%ct 2>/dev/null || date +%s)}

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/root

build_tarball() {
  local name=certkeeper-$version-linux-$architecture
  tar --create --directory "$root" --transform "s,^usr,$name,S" --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" usr | gzip --no-name >"$directory/$name.tar.gz"
  echo "$directory/$name.tar.gz"
}

build_deb() {
  local file=$directory/certkeeper_${version}_$architecture.deb size
  # Debian's zsh looks for completions in vendor-completions.
  mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
  # du would count the folders too, whose size depends on the filesystem.
  size=$(find "$root/usr" -type f -printf '%s\n' | awk '{ kib += int(($1 + 1023) / 1024) } END { print kib }')
  mkdir "$root/DEBIAN"
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"
  cat >"$root/DEBIAN/control" <<CONTROL
Package: certkeeper
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-certkeeper}
Installed-Size: $size
Section: admin
Priority: optional
Description: keeps the certificates of Kubernetes webhooks valid and trusted
 Issues and rotates the CA and the serving certificate of a webhook or an
 aggregated API, and keeps the API server's CA bundles in step with them.
CONTROL
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$file" >/dev/null
  echo "$file"
}

"$hack/install-files.sh" "$binary" "$root/usr"
"$hack/copy-licences.sh" "$binary" "$root/usr/share/certkeeper/licences"
mkdir -p "$directory"
build_tarball
build_deb
