"""ServiceAccounts and their rights."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from support.api import Api, Json, path_to
from support.wait import eventually


@dataclass(frozen=True)
class Account:
    api: Api
    create: Callable[[Json], Json]
    namespace: str
    name: str
    token: str

    @staticmethod
    def make(api: Api, create: Callable[[Json], Json], namespace: str, name: str) -> "Account":
        """An account without rights. Its roles will be made through `create`, which also cleans them up."""
        api.apply({"kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}})
        request = {"spec": {"expirationSeconds": 7 * 24 * 3600}}
        reply = api.call("POST", f"{path_to('ServiceAccount', name, namespace)}/token", request)
        return Account(api, create, namespace, name, reply["status"]["token"])

    @property
    def user(self) -> str:
        return f"system:serviceaccount:{self.namespace}:{self.name}"

    def can(self, verb: str, resource: str, name: str = "", group: str = "", namespace: str | None = None) -> bool:
        """In the account's namespace, unless another is given; "" is the cluster."""
        where = self.namespace if namespace is None else namespace
        attributes = {"verb": verb, "resource": resource, "name": name, "group": group, "namespace": where}
        review = {"kind": "SubjectAccessReview", "spec": {"user": self.user, "resourceAttributes": attributes}}
        return bool(self.api.create(review)["status"]["allowed"])

    def grant(self, rules: list[Json], namespace: str = "") -> None:
        """Gives these rights in a namespace, or in the whole cluster, and waits until they are in force."""
        kind = "Role" if namespace else "ClusterRole"
        scope = {"namespace": namespace} if namespace else {}
        role = self.create({"kind": kind, "metadata": {"generateName": f"{self.name}-", **scope}, "rules": rules})
        name = role["metadata"]["name"]
        self.create(
            {
                "kind": f"{kind}Binding",
                "metadata": {"name": name, **scope},
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
            }
        )
        self.wait_for(role)

    def wait_for(self, role: Json) -> None:
        """Waits until the authorizer's cache has a role that is bound to this account."""
        for rule in (role.get("rules") or [])[:1]:
            right = rule["verbs"][0], rule["resources"][0], rule.get("resourceNames", [""])[0], rule["apiGroups"][0]
            namespace = role["metadata"].get("namespace", "")
            eventually(f"{self.user} may {right}", functools.partial(self.can, *right, namespace), interval=0.02)
