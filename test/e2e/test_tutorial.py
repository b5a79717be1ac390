"""The commands of the tutorial and the how-to guides work as they are printed."""

import pytest

from support.manual import Step, commands, follow

TUTORIAL = "docs/tutorial.md"
REVIEWED = "reviewed by the example webhook"

# Shell functions for the steps' `given` and `then`. All steps of a test share one cluster and one directory.
HELPERS = """
    export REGISTRY=registry.example.com
    retry() { until "$@" 2> /dev/null; do sleep 0.5; done; }
    # webhook CONFIGURATION NAMESPACE SERVICE
    webhook() {
      sed "s/name: hook/name: $3/; /^kind: Validating/,\\$ s/name: shop/name: $1/; s/shop/$2/" \\
        examples/shop-webhook.yaml
    }
    leaf() { kubectl get secret -n "$1" "$2" -o 'jsonpath={.data.tls\\.crt}' | base64 -d | openssl x509 -noout -text; }
    address() { kubectl get service -n "$1" "$2" -o 'jsonpath={.spec.clusterIP}'; }
    trusts() { kubectl get validatingwebhookconfiguration "$1" -o yaml | grep -q caBundle; }
    make_ca() {
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \\
        -subj "/CN=$1" -keyout "$1-key.pem" -out "$1.pem" "${@:2}" 2> /dev/null
    }
    make_tls_secret() {
      make_ca "$2" -CA root.pem -CAkey root-key.pem -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$3"
      kubectl create secret generic -n "$1" "$2" --from-file=tls.crt="$2.pem",tls.key="$2-key.pem",ca.crt=root.pem
    }
"""
RUNNING_WEBHOOK = """
    kubectl apply -f examples/shop-webhook.yaml
    certkeeper run -n shop --service hook --inject validatingwebhookconfiguration/shop \\
      --propagation-delay 1s --cert-dir sidecar-certs &
    examples/example_webhook.py --cert-dir sidecar-certs --host "$(address shop hook)" &
    retry examples/call_webhook.sh shop
"""


@pytest.mark.slow
def test_the_tutorial():
    assert commands(TUTORIAL, "Start a local cluster") == "make cluster\n"
    follow(
        Step(
            TUTORIAL,
            "Your first webhook",
            then=f"echo \"other lines: $(grep -cvE '{REVIEWED}|created' calls.log)\"",
            shows=["retiring-ca", rf"\d+ Warning: {REVIEWED}", "other lines: 0"],
        ),
        Step(TUTORIAL, "A kubebuilder project", shows=[REVIEWED, "webhook-server-cert"]),
        Step(TUTORIAL, "A Helm chart's webhook", shows=[rf"(?s){REVIEWED}.*upgraded.*{REVIEWED}"]),
        Step(TUTORIAL, "Mutual TLS", shows=[r"(?s)hello, spiffe://.*2 of 2.*hello, spiffe://"]),
    )


@pytest.mark.slow
def test_the_guides():
    follow(*guides_for_run(), *guides_for_the_operator(), prelude=HELPERS)


def guides_for_run():
    yield Step(
        "README.md",
        "Install it in a cluster",
        given="make() { :; }; buildah() { :; }; kubectl create namespace hooks",
        shows=["Secret hook-tls"],
    )
    yield Step(
        "docs/own-ca.md",
        given="""
            make_ca root; make_ca issuer -CA root.pem -CAkey root-key.pem
            make_tls_secret hooks web-cert web.hooks.svc
            { webhook hook hooks hook; echo ---; webhook web hooks web; } | kubectl apply -f -
        """,
        then="""
            retry leaf hooks hook-tls; retry trusts hook; retry trusts web; retry cmp certs/tls.crt web-cert.pem
            kill %1; wait %1; kubectl delete -n hooks secret/hook-tls validatingwebhookconfiguration/hook
        """,
        shows=["Issuer: CN ?= ?issuer"],
    )
    yield Step(
        "docs/contents.md",
        then="""
            leaf default web-tls; retry leaf default shop-ca; retry kubectl get secret app-tls
            kubectl describe secret app-tls
        """,
        shows=["O ?= ?readers", "Client Authentication", r"Permitted:\s+DNS:shop.svc", "keystore.p12"],
    )
    yield Step("docs/operating.md", "rotate", given=RUNNING_WEBHOOK, then="retry examples/call_webhook.sh shop")
    yield Step("docs/operating.md", "status", shows=["validatingwebhookconfiguration/shop +in sync"])
    yield Step(
        "docs/inventory.md",
        given="""
            certkeeper run -n shop --service hook --inject validatingwebhookconfiguration/shop --propagation-delay 1s &
            kubectl label -n shop secret/hook-tls team=shop
        """,
        shows=["secret/hook-tls +Valid", "1 would be rotated", "1 certificate: 1 rotated"],
    )
    yield Step(
        "docs/operating.md",
        "Probes",
        given="export CERTKEEPER_PROBE_INTERVAL=200ms",
        then="retry sh -c 'kubectl get events -n shop | grep ServerUnreachable'",
    )
    yield Step(
        "docs/operating.md",
        "Registration",
        given="""
            webhook registered shop hook > webhooks.yaml
            examples/example_webhook.py --cert-dir hook-certs --host "$(address shop hook)" &
            examples/mount_secret.sh shop hook-tls hook-certs &
        """,
        then="retry trusts registered",
    )
    yield Step(
        "docs/operating.md",
        "Local development",
        given="webhook local default hook > webhooks.yaml; ADDRESS=$(address hooks web)",
        then="retry trusts local; retry sh -c 'examples/call_webhook.sh default 2>&1 | grep reviewed'",
    )
    yield Step(
        "docs/migrating.md",
        "Recipes for common charts",
        given="NAME=balancer NAMESPACE=hooks",
        shows=["Secret aws-load-balancer-tls"],
    )
    yield Step(
        "docs/migrating.md",
        "The steps",
        given="webhook legacy legacy hook | kubectl apply -f -; make_tls_secret legacy hook-certs hook.legacy.svc",
        then="retry kubectl get secret -n legacy hook-ca; retry trusts legacy",
    )


def guides_for_the_operator():
    yield Step(
        "docs/kubebuilder.md",
        "Keep the cert-manager resources",
        given="""
            helm() { command helm "$@"; certkeeper operator --controllers cert-manager & }
        """,
        then="""
            retry trusts ledger-validating-webhook-configuration
            kubectl delete -n ledger-system certificate/ledger-serving-cert secret/webhook-server-cert
            command helm uninstall certkeeper --namespace certkeeper
        """,
    )
    # test_install_guides.py checks that the page's patches make this annotation.
    yield Step(
        "docs/kubebuilder.md",
        "Use certkeeper's annotations",
        given="""
            helm() { command helm "$@"; certkeeper operator & }
            kubectl annotate -n ledger-system service --all certkeeper.dev/tls-secret=webhook-server-cert
        """,
        shows=["condition met"],
    )
    yield Step(
        "docs/shared-ca.md",
        given="""
            kubectl create namespace pki; kubectl create namespace billing
            kubectl create secret tls -n pki company-ca --cert root.pem --key root-key.pem
            certkeeper operator --publish-ca-from pki &
        """,
        then="leaf billing api-tls; retry kubectl get configmap -n shop mesh-ca -o yaml",
        shows=["DNS:api.billing.svc", "BEGIN CERTIFICATE"],
    )
    yield Step(
        "docs/operator.md",
        given="webhook hook hooks hook | kubectl apply -f -; certkeeper operator &",
        then="""
            retry kubectl get secret -n hooks web-tls; retry kubectl get lease certkeeper-a certkeeper-rest
            retry sh -c 'kubectl get configmap hook-ca -o yaml | grep "BEGIN CERTIFICATE"'
        """,
    )
    yield Step("docs/migrating.md", "From `run` to the operator", shows=["hook annotated"])
