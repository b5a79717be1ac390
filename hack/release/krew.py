"""The kubectl plugin's archives and its krew manifest. krew refuses the ordinary tarballs, which hold a link."""

import yaml

from release.archive import Files, compress, sha256
from release.binary import Binary

DESCRIPTION = """\
Shows the certificates that certkeeper manages (status), rotates them (rotate),
and checks the certificate of every webhook in a cluster (doctor).
"""


def plugin_files(binaries: list[Binary], url: str, time: int) -> Files:
    files = {}
    platforms = []
    for binary in binaries:
        name = f"kubectl-certkeeper-{binary.version}-linux-{binary.architecture}.tar.gz"
        files[name] = compress(binary.with_licences(time))
        platforms.append(
            {
                "selector": {"matchLabels": {"os": "linux", "arch": binary.architecture}},
                "uri": f"{url.rstrip('/')}/{name}",
                "sha256": sha256(files[name]),
                "bin": "certkeeper",
            }
        )
    manifest = {
        "apiVersion": "krew.googlecontainertools.github.com/v1alpha2",
        "kind": "Plugin",
        "metadata": {"name": "certkeeper"},
        "spec": {
            "version": f"v{binaries[0].version}",
            "shortDescription": "Inspect and rotate webhook certificates",
            "description": DESCRIPTION,
            "platforms": platforms,
        },
    }
    # A krew index requires a manifest to have its plugin's name.
    return {**files, "certkeeper.yaml": yaml.safe_dump(manifest, sort_keys=False).encode()}
