#!/usr/bin/env bash
# Builds a release's binary as FOLDER/certkeeper. It starts afresh, so that no earlier configuration or library gets in.
# Usage: build-binary.sh ARCHITECTURE FOLDER JOBS CMAKE_OPTION...
set -euo pipefail

repository=$(dirname "$(realpath "$0")")/..
# shellcheck source=hack/architectures.sh
source "$repository/hack/architectures.sh"

architecture=$1
folder=$2
jobs=$3
shift 3
cpu=$(cpu_of "$architecture")
triplet=$cpu-linux-gnu
sysroot=$(sysroot_of "$architecture")
commit=$(git -C "$repository" rev-parse --short=12 HEAD 2>/dev/null || echo unknown)
# An untracked file counts as a change, since the build and the chart take in whole folders.
if [[ -n $(git -C "$repository" status --porcelain 2>/dev/null) ]]; then
  commit+=-dirty
fi

unset CXX CXXFLAGS LDFLAGS
options=("$@" -DCERTKEEPER_TESTS=OFF "-DCERTKEEPER_COMMIT=$commit" "-DCMAKE_PROJECT_INCLUDE=$repository/hack/release.cmake")
if [[ -n $sysroot ]]; then
  libraries=$sysroot/usr/lib/$triplet
  runtime=$sysroot/usr/lib/gcc/$triplet/$("$triplet-g++" -dumpversion)
  # Boost's errors hold the paths of its headers. A char is signed on amd64, where most tests run.
  export CXXFLAGS="'-ffile-prefix-map=$sysroot=' -fsigned-char"
  export PKG_CONFIG_LIBDIR=$libraries/pkgconfig
  options+=(
    -DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_SYSTEM_PROCESSOR=$cpu" "-DCMAKE_CXX_COMPILER=$triplet-g++"
    "-DCMAKE_SYSROOT=$sysroot" "-DCMAKE_LIBRARY_ARCHITECTURE=$triplet"
    "-DCMAKE_FIND_ROOT_PATH_MODE_"{LIBRARY,INCLUDE,PACKAGE}"=ONLY" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
    # Without these, the linker prefers the cross compiler's own glibc and libstdc++.
    "-DCMAKE_EXE_LINKER_FLAGS=-static '-B$libraries' '-B$runtime' '-L$libraries' '-L$runtime'"
  )
fi

rm -rf "$folder"
cmake -S "$repository" -B "$folder" -G Ninja --log-level=WARNING "${options[@]}"
cmake --build "$folder" --parallel "$jobs" --target certkeeper
"$triplet-strip" --strip-debug "$folder/certkeeper"

if strings "$folder/certkeeper" | grep -E '/(pkg|cmd)/.*\.[ch]pp|/certkeeper/debian/' >&2; then
  echo "$folder/certkeeper holds the paths above, so it depends on where it was built: see hack/release.cmake" >&2
  exit 1
fi
