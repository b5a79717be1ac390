"""The objects that certkeeper injects into. `client` is a webhook's clientConfig."""

from support.api import Json

VALIDATING = "ValidatingWebhookConfiguration"
MUTATING = "MutatingWebhookConfiguration"

# Only ConfigMaps with this label, set to the name of their namespace, reach a webhook.
REVIEW_LABEL = "example.com/review"


def webhook(client: Json, namespace: str, name: str = "owner.example.com") -> Json:
    """One entry of a webhook configuration. It fails closed."""
    return {
        "name": name,
        "clientConfig": client,
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
        "objectSelector": {"matchLabels": {REVIEW_LABEL: namespace}},
        "failurePolicy": "Fail",
        "timeoutSeconds": 30,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }


def webhook_configuration(name: str, *webhooks: Json, kind: str = VALIDATING) -> Json:
    return {"kind": kind, "metadata": {"name": name}, "webhooks": list(webhooks)}


def converted_crd(group: str, client: Json) -> Json:
    """The CRD `widgets.<group>`, with a conversion webhook."""
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    conversion = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": "Widget", "plural": "widgets"},
            "scope": "Namespaced",
            "versions": [version],
            "conversion": {"strategy": "Webhook", "webhook": conversion},
        },
    }


def api_service(group: str, client: Json, **spec: object) -> Json:
    """The APIService `v1.<group>`. While unavailable, it spoils discovery for every kubectl and helm of its cluster."""
    priorities = {"groupPriorityMinimum": 1000, "versionPriority": 15}
    return {
        "kind": "APIService",
        "metadata": {"name": f"v1.{group}"},
        "spec": {"group": group, "version": "v1", "service": client["service"], **priorities, **spec},
    }
