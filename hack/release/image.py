"""The multi-architecture image, as an OCI archive. It is written directly, so it needs no builder and no root."""

import json
from datetime import UTC, datetime

from release.archive import compress, sha256, tar
from release.binary import Binary

OCI = "application/vnd.oci.image"


def oci_archive(binaries: list[Binary], time: int) -> bytes:
    """The images have the same files and settings as those of hack/Containerfile."""
    files = {"oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}

    def store(kind: str, data: bytes) -> dict[str, object]:
        digest = sha256(data)
        files[f"blobs/sha256/{digest}"] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    def document(kind: str, **fields: object) -> bytes:
        return json.dumps({"schemaVersion": 2, "mediaType": f"{OCI}.{kind}", **fields}).encode()

    def store_image(binary: Binary) -> dict[str, object]:
        layer = binary.with_licences(time)
        platform = {"architecture": binary.architecture, "os": "linux"}
        created = datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        labels = {"title": "certkeeper", "version": binary.version, "revision": binary.commit}
        config = {
            **platform,
            "created": created,
            "config": {
                "User": "65532:65532",
                "Entrypoint": ["/certkeeper"],
                "Labels": {f"org.opencontainers.image.{name}": value for name, value in labels.items()},
            },
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{sha256(layer)}"]},
            "history": [{"created": created, "created_by": "make release"}],
        }
        manifest = document(
            "manifest.v1+json",
            config=store("config.v1+json", json.dumps(config).encode()),
            layers=[store("layer.v1.tar+gzip", compress(layer))],
        )
        return {**store("manifest.v1+json", manifest), "platform": platform}

    index = store("index.v1+json", document("index.v1+json", manifests=[store_image(each) for each in binaries]))
    index["annotations"] = {"org.opencontainers.image.ref.name": f"certkeeper:{binaries[0].version}"}
    files["index.json"] = document("index.v1+json", manifests=[index])
    return tar(files, time)
