"""The chart's CRDs for cert-manager.io."""

import functools

import yaml

from support.api import Api, Json, path_to
from support.process import REPOSITORY
from support.wait import eventually

CRD_FILE = REPOSITORY / "charts/certkeeper/files/cert-manager-crds.yaml"


@functools.cache
def crds() -> dict[str, Json]:
    """By kind."""
    return {crd["spec"]["names"]["kind"]: crd for crd in yaml.safe_load_all(CRD_FILE.read_text())}


def install_cert_manager_crds(api: Api) -> None:
    """Returns once all are served. Several workers may call it at once, since only the first creation counts."""
    missing = [kind for kind in crds() if not api.find(path_to(kind, namespace="default"))]
    for kind in missing:
        reply = api.request("POST", f"{path_to('CustomResourceDefinition')}?fieldValidation=Strict", crds()[kind])
        assert reply.status in (201, 409), reply.body
    eventually(
        "the resources are served", lambda: all(api.find(path_to(kind, namespace="default")) for kind in missing)
    )
