"""Certificates put together byte by byte, since libraries refuse to make most of the odd ones."""

import base64
import functools
import math
from dataclasses import dataclass, field
from typing import Any

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa

NULL = b"\x05\x00"
TRUE = b"\x01\x01\xff"


def element(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    size = len(body).to_bytes((len(body).bit_length() + 7) // 8 or 1)
    return bytes([tag]) + (size if len(body) < 128 else bytes([128 + len(size)]) + size) + body


def sequence(*parts: bytes) -> bytes:
    return element(0x30, *parts)


def integer(number: int, tag: int = 2) -> bytes:
    return element(tag, number.to_bytes((number + (number < 0)).bit_length() // 8 + 1, signed=True))


def bits(data: bytes) -> bytes:
    return element(3, b"\0", data)


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    shifts = [(n, shift) for n in [40 * first + second, *rest] for shift in range(max(n.bit_length(), 1))[::7][::-1]]
    return element(6, bytes((n >> shift) & 127 | (128 if shift else 0) for n, shift in shifts))


def attribute(value: bytes, kind: str = "2.5.4.10") -> bytes:
    return element(0x31, sequence(oid(kind), value))


def extension(identifier: str, value: bytes, critical: bytes = b"") -> bytes:
    return sequence(oid(identifier), critical, element(4, value))


def pem(data: bytes, label: str = "CERTIFICATE") -> bytes:
    return f"-----BEGIN {label}-----\n{base64.encodebytes(data).decode()}-----END {label}-----\n".encode()


@functools.cache
def _primes(index: int) -> list[int]:
    numbers = rsa.generate_private_key(65537, 1024).private_numbers()
    return [numbers.p, numbers.q]


class ManyPrimeRsa:
    """An RSA key of any size and exponent. It is made of 512-bit primes, and so takes little time to make."""

    def __init__(self, prime_count: int, exponent: int = 65537) -> None:
        candidates = (prime for index in range(100) for prime in _primes(index) if math.gcd(prime - 1, exponent) == 1)
        self._primes = [next(candidates) for _ in range(prime_count)]
        self._modulus, self._exponent = math.prod(self._primes), exponent
        numbers = sequence(integer(self._modulus), integer(exponent))
        self.info = sequence(sequence(oid("1.2.840.113549.1.1.1"), NULL), bits(numbers))

    def sign(self, data: bytes) -> tuple[bytes, bytes]:
        size = (self._modulus.bit_length() + 7) // 8
        digest = hashes.Hash(hashes.SHA256())
        digest.update(data)
        info = sequence(sequence(oid("2.16.840.1.101.3.4.2.1"), NULL), element(4, digest.finalize()))
        message = int.from_bytes(b"\1" + b"\xff" * (size - len(info) - 3) + b"\0" + info)
        signature = sum(
            pow(message, pow(self._exponent, -1, p - 1), p) * (rest := self._modulus // p) * pow(rest, -1, p)
            for p in self._primes
        )
        return sequence(oid("1.2.840.113549.1.1.11"), NULL), (signature % self._modulus).to_bytes(size)


def _sign(key: Any, data: bytes, digest: hashes.HashAlgorithm) -> tuple[bytes, bytes]:
    """The algorithm identifier and the signature."""
    if isinstance(key, ManyPrimeRsa):
        return key.sign(data)
    if isinstance(key, ed25519.Ed25519PrivateKey | ed448.Ed448PrivateKey):
        return sequence(oid("1.3.101.113" if isinstance(key, ed448.Ed448PrivateKey) else "1.3.101.112")), key.sign(data)
    if isinstance(key, rsa.RSAPrivateKey):
        number = {"sha1": 5, "sha224": 14, "sha256": 11, "sha512": 13}[digest.name]
        return sequence(oid(f"1.2.840.113549.1.1.{number}"), NULL), key.sign(data, padding.PKCS1v15(), digest)
    suffix = {"sha1": "1", "sha224": "3.1", "sha256": "3.2", "sha512": "3.4"}[digest.name]
    return sequence(oid(f"1.2.840.10045.4.{suffix}")), key.sign(data, ec.ECDSA(digest))


def public_key_info(key: Any) -> bytes:
    if isinstance(key, ManyPrimeRsa):
        return key.info
    return bytes(
        key.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    )


@dataclass
class Draft:
    """The fields of a certificate, each already in DER. An empty optional field gets its usual value."""

    common_name: str
    extensions: dict[str, bytes]
    key: Any = field(default_factory=lambda: ec.generate_private_key(ec.SECP256R1()))
    version: bytes = element(0xA0, integer(2))
    serial: bytes = integer(1)
    attributes: bytes = b""
    not_before: bytes = element(0x17, b"200101000000Z")
    not_after: bytes = element(0x18, b"20990101000000Z")
    digest: hashes.HashAlgorithm = field(default_factory=hashes.SHA256)
    key_info: bytes = b""
    issuer_name: bytes = b""
    inner_algorithm: bytes = b""
    unique_id: bytes = b""

    @property
    def subject(self) -> bytes:
        return sequence(self.attributes, attribute(element(12, self.common_name.encode()), "2.5.4.3"))

    def signed_by(self, issuer: "Draft") -> bytes:
        """As PEM."""
        algorithm, _ = _sign(issuer.key, b"", self.digest)
        body = sequence(
            self.version,
            self.serial,
            self.inner_algorithm or algorithm,
            self.issuer_name or issuer.subject,
            sequence(self.not_before, self.not_after),
            self.subject,
            self.key_info or public_key_info(self.key),
            self.unique_id,
            element(0xA3, sequence(*self.extensions.values())) if self.extensions else b"",
        )
        return pem(sequence(body, algorithm, bits(_sign(issuer.key, body, self.digest)[1])))
