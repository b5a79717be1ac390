"""What plain clients need for the operator's work. Each time is in seconds."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from urllib.parse import quote

from support.api import Api, Json

T = TypeVar("T")

# As many as the operator has workers.
CLIENTS = 8
# client-go's default.
PAGE = 500


def in_parallel(step: Callable[[T], object], items: Iterable[T], threads: int = CLIENTS) -> float:
    with ThreadPoolExecutor(threads) as pool:
        began = time.perf_counter()
        for _ in pool.map(step, items):
            pass
        return time.perf_counter() - began


def list_pages(api: Api, collection: str) -> Iterator[Json]:
    token = ""
    while True:
        page = api.get(f"{collection}?limit={PAGE}&continue={quote(token)}")
        yield from page["items"]
        if not (token := page["metadata"].get("continue", "")):
            return


def plain_list(api: Api, collections: Iterable[str]) -> float:
    """One client lists each collection in turn, decodes the JSON, and keeps nothing."""
    began = time.perf_counter()
    for collection in collections:
        for _ in list_pages(api, collection):
            pass
    return time.perf_counter() - began


def copy_of(secret: Json, namespace: str, name: str) -> Json:
    """What a client sends to create a Secret like this one."""
    metadata = {key: secret["metadata"][key] for key in ("labels", "annotations")}
    content = {"kind": "Secret", "type": secret["type"], "data": secret["data"]}
    return {**content, "metadata": {**metadata, "namespace": namespace, "name": name}}


def patch_status(api: Api, path: str, status: Json) -> None:
    api.merge(f"{path}/status?fieldManager=plain&fieldValidation=Ignore", {"status": status})


def rsa_keys(count: int) -> float:
    """One `openssl genpkey` after another, on each core that this process may use."""
    command = ["openssl", "genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048"]
    cores = len(os.sched_getaffinity(0))
    return in_parallel(lambda _: subprocess.run(command, capture_output=True, check=True), range(count), cores)
