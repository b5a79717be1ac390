#!/usr/bin/env bash
# Unpacks the newest Debian packages of any architecture, with their dependencies, into DIRECTORY/root.
# It uses the system's apt sources, but needs no root, runs no package's scripts and leaves the system's dpkg alone.
# Usage: unpack-packages.sh DIRECTORY ARCHITECTURE PACKAGE...
set -euo pipefail
umask 022

directory=$(realpath --canonicalize-missing "$1")
architecture=$2
shift 2
root=$directory/root

mkdir -p "$directory"/{lists,archives}/partial
: >"$directory/status"
cat >"$directory/apt.conf" <<CONF
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$architecture";
APT::Architectures { "$architecture"; };
APT::Install-Recommends false;
APT::Sandbox::User "$(id --user --name)";
Acquire::Languages none;
Debug::NoLocking true;
Dir::State "$directory";
Dir::State::Lists "$directory/lists";
Dir::State::status "$directory/status";
Dir::Cache "$directory";
Dir::Cache::Archives "$directory/archives";
CONF

private_apt() {
  apt-get --config-file "$directory/apt.conf" -qq "$@"
}

private_apt update
# Against an empty folder, apt lists every file, and not only those that are still to be downloaded.
wanted=$(private_apt --option "Dir::Cache::Archives=$directory/lists/partial" --print-uris install "$@" | cut -d' ' -f2 | sort)
[[ $wanted != "$(cat "$root/unpacked" 2>/dev/null)" ]] || exit 0

echo "Unpacking Debian's $architecture packages into $root: $*" >&2
private_apt --download-only install "$@"
rm -rf "$root"
# This is enough of a database for dpkg-query to tell the package and the version of each file.
database=$root/var/lib/dpkg
mkdir -p "$database/info"
for name in $wanted; do
  file=$directory/archives/$name
  dpkg-deb --vextract "$file" "$root" | sed 's,^\./$,/.,; s,^\./,/,; s,/$,,' >"$database/info/${name%%_*}.list"
  dpkg-deb --field "$file" Package Version Architecture Source Maintainer Description >>"$database/status"
  printf 'Status: install ok installed\n\n' >>"$database/status"
done
echo "$wanted" >"$root/unpacked"
private_apt clean
