"""Certificates made by python-cryptography and verified by the openssl command: no code of certkeeper's."""

import ipaddress
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

HOUR = timedelta(hours=1)
YEAR = timedelta(days=365)


@dataclass(frozen=True)
class Identity:
    """A certificate with its key."""

    certificate: x509.Certificate
    private_key: Any

    @property
    def pem(self) -> bytes:
        return to_pem(self.certificate)

    @property
    def key(self) -> bytes:
        """PKCS#8."""
        return self._encode_key(serialization.PrivateFormat.PKCS8)

    @property
    def traditional_key(self) -> bytes:
        """PKCS#1 for RSA, SEC1 for ECDSA."""
        return self._encode_key(serialization.PrivateFormat.TraditionalOpenSSL)

    @property
    def secret_data(self) -> dict[str, bytes]:
        return {"tls.crt": self.pem, "tls.key": self.key}

    def _encode_key(self, form: serialization.PrivateFormat) -> bytes:
        return bytes(self.private_key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))


def rsa_key() -> Any:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def make_ca(name: str, issuer: Identity | None = None, permitted: Sequence[str] = (), **options: Any) -> Identity:
    """A root, or an intermediate of `issuer`, constrained to the `permitted` domains. Options: see `issue`."""
    extensions: list[x509.ExtensionType] = [x509.BasicConstraints(ca=True, path_length=None), _key_usage(True)]
    if permitted:
        extensions.append(x509.NameConstraints([x509.DNSName(domain) for domain in permitted], None))
    options.setdefault("lifetime", 10 * YEAR)
    return issue(name, issuer, extensions, **options)


def make_leaf(issuer: Identity | None, *names: str, **options: Any) -> Identity:
    """A server certificate for these DNS names and IP addresses. Options: see `issue`."""
    extensions = [
        x509.BasicConstraints(ca=False, path_length=None),
        _key_usage(False),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.SubjectAlternativeName([_general_name(name) for name in names]),
    ]
    return issue(names[0][:64], issuer, extensions, **options)


def make_client(issuer: Identity, user: str, **options: Any) -> Identity:
    return issue(user, issuer, [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])], **options)


def issue(
    common_name: str,
    issuer: Identity | None,
    extensions: Sequence[x509.ExtensionType],
    *,
    lifetime: timedelta = YEAR,
    age: timedelta = HOUR,
    key: Any = None,
    serial: int | None = None,
    key_identifiers: bool = True,
) -> Identity:
    """Valid from `age` ago until `lifetime` from now; with a new P-256 key unless one is given."""
    key = key or ec.generate_private_key(ec.SECP256R1())
    signer = issuer.private_key if issuer else key
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
    now = datetime.now(UTC).replace(tzinfo=None)
    # Unlike the builder's methods, its constructor accepts the serial 0 that some tools use.
    builder = x509.CertificateBuilder(
        issuer_name=issuer.certificate.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number() if serial is None else serial,
        not_valid_before=now - age,
        not_valid_after=now + lifetime,
    )
    for extension in extensions:
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
    if key_identifiers:
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    return Identity(builder.sign(signer, hashes.SHA256()), key)


def _key_usage(signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=signs_certificates,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def parse(pem: bytes) -> list[x509.Certificate]:
    blocks = re.findall(rb"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", pem, re.DOTALL)
    return [x509.load_pem_x509_certificate(block) for block in blocks]


def first(pem: bytes) -> x509.Certificate:
    return parse(pem)[0]


def to_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)


def relabelled(pem: bytes, label: bytes) -> bytes:
    return re.sub(rb"(BEGIN|END) [A-Z ]+", rb"\1 " + label, pem)


def names(pem: bytes) -> set[str]:
    """The DNS names and IP addresses of the first certificate."""
    return {
        str(name.value) for name in first(pem).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    }


def expiry(pem: bytes) -> float:
    """When the first certificate ends, in seconds since the epoch."""
    return first(pem).not_valid_after.replace(tzinfo=UTC).timestamp()


def signer_id(pem: bytes) -> bytes | None:
    """Identifies the key that signed the first certificate."""
    return first(pem).extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value.key_identifier


def key_id(certificate: x509.Certificate) -> bytes:
    """What `signer_id` gives for the certificates that this one has signed."""
    return certificate.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value.digest


def is_pair(chain: bytes, key: bytes) -> bool:
    try:
        public_keys = first(chain).public_key(), serialization.load_pem_private_key(key, None).public_key()
    except (IndexError, ValueError):
        return False
    form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    return len({public_key.public_bytes(*form) for public_key in public_keys}) == 1


def verifies(chain: bytes, roots: bytes, host: str, strict: bool = False) -> bool:
    """Whether a TLS client that trusts only `roots` accepts this chain from `host`."""
    if not chain or not roots:
        return False
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "chain.pem").write_bytes(chain)
        Path(directory, "roots.pem").write_bytes(roots)
        command = ["openssl", "verify", "-trusted", "roots.pem", "-untrusted", "chain.pem", "-purpose", "sslserver"]
        command += ["-verify_hostname", host, *(["-x509_strict"] if strict else []), "chain.pem"]
        return subprocess.run(command, cwd=directory, capture_output=True).returncode == 0
