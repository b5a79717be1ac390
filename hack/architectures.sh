# shellcheck shell=bash
# Sourced by the scripts that build, run or package a binary of any architecture. Architectures have Debian's names.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/certkeeper
native=$(dpkg --print-architecture 2>/dev/null || uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')

# architecture_of BINARY: reads the machine field of the ELF header.
architecture_of() {
  case $(od --address-radix=n --format=x1 --skip-bytes=18 --read-bytes=2 "$1") in
    ' 3e 00') echo amd64 ;;
    ' b7 00') echo arm64 ;;
    *) echo "$native" ;;
  esac
}

# cpu_of ARCHITECTURE: its name in GCC and QEMU.
cpu_of() {
  case $1 in
    amd64) echo x86_64 ;;
    arm64) echo aarch64 ;;
    *)
      echo "The architecture '$1' is not supported: choose amd64 or arm64" >&2
      return 1
      ;;
  esac
}

# sysroot_of ARCHITECTURE: where its libraries are. That is empty for the native one, which uses the system's.
sysroot_of() {
  [[ $1 == "$native" ]] || echo "$cache/debian/libraries-$1/root"
}

qemu_folder=$cache/debian/qemu-$native

# emulator_of ARCHITECTURE: the path of its QEMU. It fails if there is none.
emulator_of() {
  PATH=$PATH:$qemu_folder/root/usr/bin command -v "qemu-$(cpu_of "$1")-static"
}
