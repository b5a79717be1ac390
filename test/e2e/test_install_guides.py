"""What docs/migrating.md and docs/kubebuilder.md tell a user to do."""

import re
import textwrap

import pytest
import yaml

from support import certs, manifests
from support.api import path_to
from support.declared import KIND, install_crd, opt_in, start_operator, wait_reason
from support.helm import HelmError, container_of, documents, helm, only, pod_of, render, run_rbac
from support.kustomize import kustomize
from support.process import REPOSITORY
from support.product import QUICK
from support.site import TLS_SECRET
from support.wait import eventually


def yaml_blocks(page, containing):
    blocks = re.findall(r"```yaml\n(.*?) *```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    found = [textwrap.dedent(block) for block in blocks if containing in block]
    assert found
    return found


def test_the_chart_and_the_binary_accept_the_values_of_each_recipe():
    for block in yaml_blocks("migrating.md", "# certkeeper-values.yaml"):
        objects = render(yaml.safe_load(block))
        printed = run_rbac(objects, container_of(pod_of(only(objects, "Deployment"))), "team/keeper")
        assert printed.exit_code == 0, printed.log


def test_a_chart_that_generates_its_certificate_is_moved_with_only_the_listed_conflicts(site):
    site.api.delete(site.target_path)
    configuration = {"apiVersion": "admissionregistration.k8s.io/v1", **site.configuration()}
    scope = ["hook", f"--namespace={site.namespace}"]

    def upgrade(certificate):
        values = {"certificate": certificate, "configuration": configuration}
        chart = REPOSITORY / "test/e2e/generating-chart"
        helm("upgrade", "--install", *scope, chart, values=values, cluster=site.cluster)

    def conflict():
        return pytest.raises(HelmError, match=r'conflicts? with "certkeeper"')

    upgrade("generate")
    generated = site.leaf()
    site.api.merge(site.path("Secret", TLS_SECRET), {"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}})
    site.webhook.mount_secret()

    with site.webhook.traffic():
        process = site.keeper.run(*QUICK, "--adopt")
        leaf = site.wait_new_signer(generated)
        site.webhook.wait_serving(leaf)
        # With certkeeper stopped, no repair can hide what Helm does.
        assert process.stop() == 0
        bundle = site.bundle()
        with conflict():
            upgrade("generate")
        upgrade("lookup")
        upgrade("none")
        with conflict():
            helm("rollback", *scope, "1", cluster=site.cluster)
        helm("rollback", *scope, "4", cluster=site.cluster)
        assert (site.leaf(), site.bundle()) == (leaf, bundle)

    helm("uninstall", *scope, cluster=site.cluster)
    upgrade("none")
    site.keeper.ensure(*QUICK)
    assert site.leaf() == leaf and site.is_sound()


def test_the_operator_continues_from_the_secrets_of_run(site):
    install_crd(site.api)
    process = site.keeper.run()
    site.wait_sound()
    before = (site.leaf(), site.bundle())
    (block,) = yaml_blocks("migrating.md", f"kind: {KIND}")

    site.webhook.mount_secret()
    with site.webhook.traffic():
        start_operator(site)
        opt_in(site)
        assert process.stop() == 0
        site.create(yaml.safe_load(block.replace("hooks", site.namespace)))
        wait_reason(site)
    assert (site.leaf(), site.bundle()) == before
    site.request_rotation("ca")
    eventually("the operator owns the CA, and injects the next one", lambda: len(certs.parse(site.bundle())) == 2)


def test_the_patches_give_a_kubebuilder_project_its_certificate_without_cert_manager(site, tmp_path):
    install_crd(site.api)

    def localized(text):
        return text.replace("ledger-system", site.namespace).replace("ledger-validating", f"{site.namespace}-ledger")

    project = documents(localized((REPOSITORY / "examples/kubebuilder-project.yaml").read_text()))
    configuration = only(project, manifests.VALIDATING)
    del configuration["metadata"]["annotations"]
    (tmp_path / "project.yaml").write_text(yaml.safe_dump_all([only(project, "Service"), configuration]))
    (patches,) = yaml_blocks("kubebuilder.md", "patches:")

    start_operator(site)
    for each in kustomize(tmp_path, {"resources": ["project.yaml"], **yaml.safe_load(localized(patches))}):
        site.create(each)

    wait_reason(site, name="ledger-webhook-service")
    leaf = site.secret("webhook-server-cert")["tls.crt"]
    target = path_to(manifests.VALIDATING, configuration["metadata"]["name"])
    name = f"ledger-webhook-service.{site.namespace}.svc"
    eventually("the webhook trusts the certificate", lambda: certs.verifies(leaf, site.bundle(target), name))
