"""Archives whose bytes depend only on the files' names and contents, and on the time that is passed in."""

import gzip
import hashlib
import io
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

Files = Mapping[str, bytes]


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_folder(folder: Path, prefix: str) -> Files:
    return {f"{prefix}/{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def tar(files: Files, time: int, executable: str = "") -> bytes:
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in sorted({*folders, *files}):
            data = files.get(name, b"")
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if name in folders else tarfile.REGTYPE
            entry.mode = 0o755 if name in folders or name == executable else 0o644
            entry.size = len(data)
            entry.mtime = time
            archive.addfile(entry, io.BytesIO(data))
    return output.getvalue()


def compress(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)
