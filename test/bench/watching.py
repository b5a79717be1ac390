"""Times changes by a watch, since polling would blur them and load the API server."""

import functools
import http.client
import json
import ssl
import time
from collections.abc import Callable

from support.api import Json
from support.cluster import Cluster
from support.wait import PATIENCE


class Watch:
    """Of the object at `path`, from now on."""

    def __init__(self, cluster: Cluster, path: str) -> None:
        collection, _, name = path.rpartition("/")
        selected = f"{collection}?fieldSelector=metadata.name={name}"
        self._list = functools.partial(cluster.api.get, selected)
        self._first = self._list()
        version = self._first["metadata"]["resourceVersion"]
        tls = ssl.create_default_context(cafile=cluster.ca_file)
        self._connection = http.client.HTTPSConnection("127.0.0.1", cluster.port, context=tls, timeout=PATIENCE)
        headers = {"Authorization": f"Bearer {cluster.admin_token}"}
        self._connection.request("GET", f"{selected}&watch=true&resourceVersion={version}", headers=headers)
        self._events = self._connection.getresponse()

    def until(self, kind: str, holds: Callable[[Json], object] = bool) -> float:
        """The time at which the next event of this type arrives whose object satisfies `holds`."""
        while line := self._events.readline():
            arrived = time.perf_counter()
            event = json.loads(line)
            if event["type"] == kind and holds(event["object"]):
                return arrived
        raise EOFError("the watch has ended")

    def versions(self) -> list[Json]:
        """Each version that the object has had since the watch began. Call this instead of `until`."""
        versions, latest = list(self._first["items"]), self._list()["items"][0]
        while versions[-1]["metadata"]["resourceVersion"] != latest["metadata"]["resourceVersion"]:
            versions.append(json.loads(self._events.readline())["object"])
        return versions

    def close(self) -> None:
        self._connection.close()
