"""Repairs of a wiped bundle while the operator is busy with something else."""

import contextlib
import statistics
import time
from collections.abc import Iterator

from bench.figures import Figure
from bench.watching import Watch
from support import certs, manifests
from support.api import Json, encode, path_of
from support.site import Site
from support.wait import in_background

# Faster than this, certkeeper would take us for a rival, and slow down.
PAUSE = 1.05
_POINTER = "/webhooks/0/clientConfig/caBundle"


def add_configuration(site: Site, service: str, **metadata: Json) -> str:
    """Creates a webhook configuration that calls another Service than the site's, and returns its path."""
    webhook = manifests.webhook({"service": {"name": service, "namespace": site.namespace}}, site.namespace)
    configuration = manifests.webhook_configuration(f"{site.namespace}-{service}", webhook)
    configuration["metadata"].update(metadata)
    return path_of(site.create(configuration))


def _bundle_of(configuration: Json) -> object:
    return configuration["webhooks"][0]["clientConfig"].get("caBundle")


class Repairs:
    """Each time is from the start of the damaging write until a watch shows the bundle again.

    The floor follows each repair at once, under the same load: a plain client wipes and restores another bundle.
    """

    def __init__(self, site: Site, target: str) -> None:
        self._site = site
        self._target = target
        self._plain_target = add_configuration(site, "plain")
        self._plain_bundle = encode(certs.make_ca("plain").pem)
        site.api.set(self._plain_target, _POINTER, self._plain_bundle)
        self._times: list[tuple[float, float]] = []

    def __len__(self) -> int:
        return len(self._times)

    @contextlib.contextmanager
    def meanwhile(self) -> Iterator[None]:
        """The first repair comes at once."""
        cluster = self._site.cluster
        with (
            contextlib.closing(Watch(cluster, self._target)) as ours,
            contextlib.closing(Watch(cluster, self._plain_target)) as plain,
            in_background(lambda: self._take_turns(ours, plain), PAUSE),
        ):
            yield

    def figures(self, label: str) -> Iterator[Figure]:
        """Reports the repairs since the last call."""
        (ours, plain), count = zip(*self._times, strict=True), len(self)
        self._times = []
        yield Figure(f"{label}, median of {count}", statistics.median(ours), "ms", statistics.median(plain))
        yield Figure(f"{label}, worst of {count}", max(ours), "ms", max(plain))

    def _take_turns(self, ours: Watch, plain: Watch) -> None:
        # A thread's first request pays for its connection.
        self._site.api.get(self._plain_target)
        self._times.append(
            (self._ms(ours, self._target, ""), self._ms(plain, self._plain_target, "", self._plain_bundle))
        )

    def _ms(self, watch: Watch, target: str, *bundles: str) -> float:
        began = time.perf_counter()
        for bundle in bundles:
            self._site.api.set(target, _POINTER, bundle)
        watch.until("MODIFIED", lambda found: not _bundle_of(found))
        return 1000 * (watch.until("MODIFIED", _bundle_of) - began)
