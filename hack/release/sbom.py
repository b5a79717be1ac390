"""A binary's software bill of materials, in CycloneDX's JSON."""

import json
import platform
import uuid
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from release.archive import sha256
from release.binary import Binary, Library


def component(library: Library) -> dict[str, object]:
    """It has Debian's version and package URL, so that a scanner knows which security patches the library has."""
    system = platform.freedesktop_os_release()
    distro = f"{system['ID']}-{system.get('VERSION_ID', 'unstable')}"
    qualifiers = urlencode({"arch": library.architecture, "distro": distro, "upstream": library.source})
    return {
        "type": "library",
        "bom-ref": library.name,
        "name": library.name,
        "version": library.version,
        "purl": f"pkg:deb/{system['ID']}/{quote(library.package)}@{quote(library.version)}?{qualifiers}",
        "licenses": [{"expression": library.licence}],
    }


def cyclonedx(binary: Binary, time: int) -> bytes:
    digest = sha256(binary.content)
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, f"sha256:{digest}").urn,
        "version": 1,
        "metadata": {
            "timestamp": datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "component": {
                "type": "application",
                "bom-ref": "certkeeper",
                "name": "certkeeper",
                "version": binary.version,
                "hashes": [{"alg": "SHA-256", "content": digest}],
                "properties": [
                    {"name": "certkeeper:architecture", "value": binary.architecture},
                    {"name": "certkeeper:commit", "value": binary.commit},
                ],
            },
        },
        "components": [component(library) for library in binary.libraries],
        "dependencies": [{"ref": "certkeeper", "dependsOn": [library.name for library in binary.libraries]}],
    }
    return f"{json.dumps(document, indent=2)}\n".encode()
