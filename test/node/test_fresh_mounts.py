"""With refreshMounts, a new leaf reaches the servers although kubelet would not look at their Secret for an hour."""

import time

from support.site import SERVICE
from support.wait import consistently


def test_fresh_mounts(release, node):
    site = release.site
    with node.syncing_every("1h"):
        release.install({"certificate": {"service": SERVICE, "inject": [site.target], "propagationDelay": "3s"}})
        release.start_server()
        # A Pod's start causes a few syncs of its own, which must be over.
        old = site.leaf()
        consistently("the servers have the first leaf", lambda: release.served() == [old, old], 10)
        new = site.rotate("leaf")
        consistently("without the setting, they keep it", lambda: release.served() == [old, old], 10)

        release.upgrade({"refreshMounts": True})

        release.wait_serving(new)
        with release.traffic():
            for role in ("leaf", "ca"):
                new = site.rotate(role)
                stored = time.monotonic()
                release.wait_serving(new)
                print(f"A rotated {role} was served {time.monotonic() - stored:.1f} s after it was stored")
        assert all(each["restartCount"] == 0 for pod in release.pods() for each in pod["status"]["containerStatuses"])
