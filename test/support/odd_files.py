"""Generates odd pairs of tls.crt and tls.key. It does not know which of them Go loads."""

import base64
import random
import re
import subprocess
from collections.abc import Callable, Iterator

from support import certs

Change = Callable[[bytes], bytes]


def _replace(old: bytes, new: bytes, count: int = -1) -> Change:
    return lambda text: text.replace(old, new, count)


def _openssl(command: str) -> Change:
    return lambda text: (
        subprocess.run(["openssl", *command.split()], input=text, capture_output=True, check=True).stdout
    )


TEXT_CHANGES: dict[str, Change] = {
    "CRLF": _replace(b"\n", b"\r\n"),
    "CR": _replace(b"\n", b"\r"),
    "trailing spaces": _replace(b"\n", b" \t\n"),
    "blank lines": _replace(b"\n", b"\n\n"),
    "indented": _replace(b"\n", b"\n  "),
    "indented body": lambda text: re.sub(rb"\n(?!-)", b"\n  ", text),
    "a header": _replace(b"-----\n", b"-----\nNote: a\n\n", 1),
    "a byte order mark": lambda text: b"\xef\xbb\xbf" + text,
    "text before": lambda text: b"subject=a\n" + text,
    "text after END": lambda text: text.rstrip() + b" # a\n",
    "a stray BEGIN": lambda text: b"-----BEGIN CERTIFICATE-----\n" + text,
    "no final newline": bytes.rstrip,
    "no padding": _replace(b"=", b""),
    "base64 twice": base64.b64encode,
}
KEY_CHANGES: dict[str, Change] = {
    "SEC1": _openssl("ec"),
    "explicit curve": _openssl("ec -param_enc explicit"),
    "compressed point": _openssl("ec -conv_form compressed"),
    "DER": _openssl("pkey -outform DER"),
    "encrypted": _openssl("ec -aes128 -passout pass:word"),
    "labelled RSA": _replace(b"PRIVATE", b"RSA PRIVATE"),
    "labelled KEY": _replace(b"PRIVATE KEY", b"KEY"),
}


def generate(ca: certs.Identity, name: str, seed: int, combinations: int) -> Iterator[tuple[str, bytes, bytes]]:
    """Each case is a description, a tls.crt and a tls.key."""
    chance = random.Random(seed)
    leaf = certs.make_leaf(ca, name)
    yield "the CA first", ca.pem + leaf.pem, leaf.key
    yield "the CA's key first", leaf.pem, ca.key + leaf.key
    yield "all in both files", leaf.key + leaf.pem + ca.pem, leaf.pem + leaf.key + ca.key
    yield "an old label", certs.relabelled(leaf.pem, b"X509 CERTIFICATE"), leaf.key
    for label, change in KEY_CHANGES.items():
        yield f"key: {label}", leaf.pem, change(leaf.key)
    singles = [[label] for label in TEXT_CHANGES]
    for labels in [*singles, *(chance.sample(list(TEXT_CHANGES), 2) for _ in range(combinations))]:
        files = [leaf.pem + ca.pem, leaf.key]
        changed = chance.randrange(2)
        for label in labels:
            files[changed] = TEXT_CHANGES[label](files[changed])
        yield f"{('certificate', 'key')[changed]}: {labels}", files[0], files[1]
