"""Each way in which real charts make their certificate, through Helm's upgrade, rollback, uninstall and reinstall.

certkeeper is stopped while Helm acts, so that no repair can hide what Helm does. test_install_guides.py upgrades and
rolls back a chart that generates its certificate, and one that has none.
"""

import pytest

from support import certs, manifests
from support.api import path_to
from support.helm import HelmError, helm
from support.process import REPOSITORY
from support.product import QUICK
from support.site import TLS_SECRET


class Release:
    """A release of the small chart, which renders the site's webhook configuration or another target."""

    def __init__(self, site, target=None):
        self.site = site
        site.api.delete(site.target_path)
        self.target = target or {"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}

    def helm(self, command, *arguments, values=None):
        namespace = f"--namespace={self.site.namespace}"
        helm(command, "hook", namespace, *arguments, values=values, cluster=self.site.cluster)

    def upgrade(self, certificate, keep=False):
        values = {"certificate": certificate, "keep": keep, "configuration": self.target}
        self.helm("upgrade", REPOSITORY / "test/e2e/generating-chart", "--install", values=values)


def conflict():
    return pytest.raises(HelmError, match=r'conflicts? with "certkeeper"')


def state(site):
    return site.leaf(), site.bundle()


def test_a_chart_that_copies_the_secret_conflicts_only_with_an_old_revision_or_when_it_generates_again(site):
    """As the AWS load balancer controller's chart does with and without keepTLSSecret."""
    release = Release(site)
    release.upgrade("lookup", keep=True)
    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        generated = site.leaf()
        site.keeper.ensure(*QUICK, "--adopt")
        adopted = state(site)
        assert adopted[0] != generated
        site.webhook.wait_serving(site.leaf())
        release.upgrade("lookup", keep=True)
        release.helm("rollback", "2")
        with conflict():
            release.helm("rollback", "1")
        release.upgrade("lookup", keep=True)
        assert state(site) == adopted

    release.helm("uninstall")
    with conflict():
        release.upgrade("generate", keep=True)
    release.helm("uninstall")
    release.upgrade("lookup")
    assert state(site) == adopted
    site.webhook.wait_working()

    release.helm("uninstall")
    assert not site.secret()
    release.upgrade("generate")
    assert site.leaf() != adopted[0] and site.is_sound()
    site.webhook.wait_working()


def test_a_chart_with_an_empty_secret_never_conflicts(site):
    """As MetalLB's, whose controller has filled the Secret and the caBundle."""
    release = Release(site)
    release.upgrade("empty")
    ca = certs.make_ca("cert-controller")
    theirs = {"ca.crt": ca.pem, "ca.key": ca.traditional_key, **certs.make_leaf(ca, site.dns_name).secret_data}
    site.edit_secret(TLS_SECRET, theirs)
    site.set_bundle(ca.pem)
    site.webhook.mount_secret(lag=0)
    with site.webhook.traffic():
        site.keeper.ensure(*QUICK, "--adopt")
        adopted = state(site)
        release.upgrade("empty")
        release.helm("rollback", "1")
        assert state(site) == adopted

    release.helm("uninstall")
    release.upgrade("empty")
    assert not site.secret()
    site.keeper.ensure(*QUICK)
    assert certs.verifies(site.leaf(), ca.pem, site.dns_name), "the adopted CA has outlived the release"
    site.webhook.wait_serving(site.leaf())
    site.webhook.wait_working()


def test_an_api_service_is_refused_only_while_the_chart_still_skips_verification(new_site, control_plane):
    """As metrics-server's. No server answers here, so this checks the objects and makes no calls."""
    site = new_site(control_plane)
    service = manifests.api_service("metrics.example.com", site.client_config, insecureSkipTLSVerify=True)
    release = Release(site, {"apiVersion": "apiregistration.k8s.io/v1", **service})
    name = service["metadata"]["name"]
    site.target_path = path_to("APIService", name)
    site.keeper.flags[-1] = f"apiservice/{name}"

    release.upgrade("none")
    site.keeper.ensure(*QUICK)
    verified = state(site)
    refusal = "may not be true if caBundle is present"
    with pytest.raises(HelmError, match=refusal):
        release.upgrade("none")
    service["spec"]["insecureSkipTLSVerify"] = False
    release.upgrade("none")
    with pytest.raises(HelmError, match=refusal):
        release.helm("rollback", "1")
    release.helm("rollback", "3")
    assert state(site) == verified and site.is_sound()

    release.helm("uninstall")
    release.upgrade("none")
    site.keeper.ensure(*QUICK)
    assert state(site) == verified
