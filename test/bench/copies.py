"""Makes many certificates from one that the operator has issued, each with keys and signatures of its own."""

import base64
import hashlib
import json
import math
import os
import uuid
from datetime import datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import certs, der
from support.api import Json

Replacements = dict[bytes, bytes]

_ECDSA_WITH_SHA256 = der.sequence(der.oid("1.2.840.10045.4.3.2"))


def encoded(found: Json) -> bytes:
    return json.dumps(found, separators=(",", ":")).encode()


def _replace(text: bytes, replacements: Replacements) -> bytes:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def _secret_value(content: bytes, label: bytes) -> bytes:
    text = base64.b64encode(content)
    lines = [text[start : start + 64] for start in range(0, len(text), 64)]
    return base64.b64encode(b"\n".join([b"-----BEGIN %b-----" % label, *lines, b"-----END %b-----\n" % label]))


def _parts_of(key: Any) -> tuple[bytes, bytes, bytes]:
    """The private number, the public point and the key identifier of a P-256 key."""
    numbers = key.private_numbers()
    point = b"\x04" + numbers.public_numbers.x.to_bytes(32) + numbers.public_numbers.y.to_bytes(32)
    return numbers.private_value.to_bytes(32), point, hashlib.sha256(point).digest()[:20]


def _spread(key: str) -> float:
    """As `spreadOf` in pkg/api, by which the renewal times in a ServingCertificate's status depend on its name."""
    return int(hashlib.sha256(key.encode()).hexdigest()[:8], 16) / 2**32


def _pair_digest(values: tuple[bytes, bytes]) -> bytes:
    """As `pairDigest` in pkg/secrets, from the values of a Secret's certificate and key."""
    texts = b"".join(b"%d:%b" % (len(text), text) for text in map(base64.b64decode, values))
    return hashlib.sha256(texts).hexdigest()[:24].encode()


class _Pair:
    """The certificate and the key of one Secret. A copy swaps bytes in their DER, and signs the result."""

    def __init__(self, secret: Json) -> None:
        self._stored = secret["data"]["tls.crt"].encode(), secret["data"]["tls.key"].encode()
        chain, key = map(base64.b64decode, self._stored)
        self.certificate = certs.first(chain)
        self._unsigned = self.certificate.tbs_certificate_bytes
        self._serial = self.certificate.serial_number.to_bytes(16)
        self._fingerprint = self.certificate.fingerprint(hashes.SHA256()).hex().encode()
        first, *body, _ = key.splitlines()
        self._key_label = first.strip(b"-").removeprefix(b"BEGIN ")
        self._key = base64.b64decode(b"".join(body))
        self._parts = _parts_of(serialization.load_pem_private_key(key, None))

    def copy(
        self, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey, in_der: Replacements
    ) -> Replacements:
        """Returns what to replace in the JSON. `in_der` gains the new key, which a CA's leaf must name."""
        in_der.update(zip(self._parts, _parts_of(key), strict=True))
        unsigned = _replace(self._unsigned, {**in_der, self._serial: self._serial[:1] + os.urandom(15)})
        signed = der.sequence(unsigned, _ECDSA_WITH_SHA256, der.bits(signer.sign(unsigned, ec.ECDSA(hashes.SHA256()))))
        stored = _secret_value(signed, b"CERTIFICATE"), _secret_value(_replace(self._key, in_der), self._key_label)
        return {
            **dict(zip(self._stored, stored, strict=True)),
            _pair_digest(self._stored): _pair_digest(stored),
            self._fingerprint: hashlib.sha256(signed).hexdigest().encode(),
        }


class Original:
    """A resource and its Secrets. A CA's Secret comes first; without one, `issuer` signs."""

    def __init__(self, resource: Json, secrets: list[Json], issuer: ec.EllipticCurvePrivateKey | None) -> None:
        self._resource = resource
        self._issuer = issuer
        self._pairs = [_Pair(secret) for secret in secrets]
        self._texts = [encoded(each) for each in (resource, *secrets)]
        self._uids = [each["metadata"]["uid"].encode() for each in (resource, *secrets)]

    def copy(self, name: str) -> list[bytes]:
        """The JSON of the resource, and of each Secret. The name must be as long as the original's."""
        renamed = {self._resource["metadata"]["name"].encode(): name.encode()}
        in_der, in_json, signer = dict(renamed), dict(renamed), self._issuer
        for pair in self._pairs:
            key = ec.generate_private_key(ec.SECP256R1())
            signer = signer or key
            in_json |= pair.copy(key, signer, in_der)
        in_json |= {uid: str(uuid.uuid4()).encode() for uid in self._uids}
        if not self._issuer:
            in_json |= self._renewal_times(name)
        return [_replace(text, in_json) for text in self._texts]

    def _renewal_times(self, name: str) -> Replacements:
        metadata, times = self._resource["metadata"], {}
        spreads = [_spread(f"{metadata['namespace']}/{each}") for each in (metadata["name"], name)]
        for field, pair in zip(("caRenewalTime", "renewalTime"), self._pairs, strict=True):
            validity = pair.certificate.not_valid_after - pair.certificate.not_valid_before - certs.HOUR
            before, after = (math.floor((validity * 2 / 3).total_seconds() * spread / 10) for spread in spreads)
            old = self._resource["status"][field]
            new = datetime.fromisoformat(old) + timedelta(seconds=before - after)
            times[old.encode()] = f"{new:%Y-%m-%dT%H:%M:%SZ}".encode()
        return times
