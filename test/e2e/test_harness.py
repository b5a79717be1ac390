"""The harness can fail: without that, a green suite would show nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import certs, faults
from support.api import UNREACHABLE, Api
from support.process import REPOSITORY
from support.product import certkeeper
from support.site import TLS_SECRET
from support.wait import eventually


def test_traffic_fails_when_the_server_presents_an_untrusted_leaf(site):
    ca = certs.make_ca("trusted")
    site.set_bundle(ca.pem)
    site.create_secret(TLS_SECRET, certs.make_leaf(ca, site.dns_name).secret_data)
    site.webhook.mount_secret(lag=0)
    stranger = certs.make_leaf(certs.make_ca("stranger"), site.dns_name)
    assert site.is_sound()

    with pytest.raises(AssertionError, match="unknown authority"), site.webhook.traffic():
        site.edit_secret(TLS_SECRET, stranger.secret_data)
        site.webhook.wait_serving(stranger.pem)
    assert not site.is_sound()


def test_a_write_whose_reply_is_lost_lands_and_is_audited(site):
    proxy = site.proxy()
    proxy.fault = faults.AtWrite(2, faults.lose_reply)
    api = Api(proxy.port, site.cluster.ca_file, site.keeper.admin().token)

    api.create({"kind": "ConfigMap", "metadata": {"name": "first", "namespace": site.namespace}})
    with pytest.raises(UNREACHABLE):
        api.create({"kind": "ConfigMap", "metadata": {"name": "second", "namespace": site.namespace}})

    assert api.find(site.path("ConfigMap", "second"))
    assert [write.name for write in site.audit.writes()] == ["first", "second"]


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("echo '==1==ERROR: LeakSanitizer: detected memory leaks' >&2", "sanitizer"),
        ("kill -SEGV $$", "crashed"),
        ('echo "$KEY" | sed -n 2p >&2', "printed a key"),
    ],
)
def test_a_process_that_misbehaves_fails_its_test(script, complaint):
    with pytest.raises(AssertionError, match=complaint):
        certkeeper("-c", script, binary=Path("/bin/sh"), env={"KEY": certs.make_ca("leaked").key.decode()})


def test_a_killed_run_leaves_no_process_and_no_file():
    script = """
import os, support.process as p
print(p.Process(["sleep", "600"]).pid, p.scratch_directory("left"), flush=True)
os.kill(os.getpid(), 9)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=REPOSITORY / "test", capture_output=True, text=True)
    pid, directory = killed.stdout.split()

    eventually("the child has ended", lambda: not Path(f"/proc/{pid}/exe").exists())
    eventually("its directory is gone", lambda: not Path(directory).exists())
