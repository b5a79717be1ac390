#!/usr/bin/env bash
# Runs a command as root of new user, mount, PID and network namespaces, in which a kubelet cannot change the host.
# When the command ends, the kernel kills all that it started.
# Usage: isolate.sh COMMAND...
set -euo pipefail

# Root inside is this unprivileged ID outside, so the kernel refuses its writes to the host's sysctls.
outside_id=2000000000

refuse() {
  echo "No test has run on a node: $1" >&2
  exit 1
}

# mount_scratch DIRECTORY...
mount_scratch() {
  for directory; do
    mount --no-mtab --types tmpfs --options mode=755 scratch "$directory"
  done
}

# Makes the host's files and cgroups read-only, and puts empty directories where a node keeps its state.
prepare_mounts() {
  mount_scratch /run
  mkdir /run/dpkg /run/tmp
  mount --bind /var/lib/dpkg /run/dpkg # The image's licences are found through it.
  mount_scratch /var/lib /var/log /var/tmp /dev/shm
  ln -s /run/dpkg /var/lib/dpkg
  for directory in / /run/dpkg $(findmnt --list --noheadings --output TARGET --submounts /sys); do
    mount --options remount,bind,ro "$directory"
  done
  mount --make-rshared /
}

if [[ $1 == --inside ]]; then
  shift
  prepare_mounts
  # Nothing of the caller's environment may name a real cluster, runtime or proxy. catatonit reaps orphans.
  exec env --ignore-environment PATH="$PATH:/usr/sbin" HOME=/run/tmp TMPDIR=/run/tmp PYTHONDONTWRITEBYTECODE=1 \
    catatonit -- "$@"
fi

((EUID == 0)) || refuse "only root can map the users that the Pods run as. Use sudo."
namespaces=(unshare --mount --pid --net --uts --ipc --fork --kill-child --mount-proc)
unshare --map-root-user "${namespaces[@]}" true || refuse "this machine allows no user, mount, PID and network namespaces."

# This process keeps the user namespace alive until we close its input.
coproc holder { exec unshare --user sh -c 'echo && read -r _'; }
# shellcheck disable=SC2154 # coproc sets holder_PID.
pid=$holder_PID
read -r -u "${holder[0]}"
for map in uid_map gid_map; do
  # The kernel takes a map only in a single write.
  printf '%s\n' "0 $outside_id 1" "1 1 $((outside_id - 1))" "$outside_id 0 1" |
    dd of="/proc/$pid/$map" bs=4096 iflag=fullblock status=none || refuse "this machine refuses the map of user IDs."
done
# Without --no-new-privs, a setuid program such as mount would run as the host's root.
nsenter --user --target "$pid" setpriv --no-new-privs "${namespaces[@]}" "$0" --inside "$@"
