"""Generates chains with odd certificates. It does not know which of them Go accepts."""

import functools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa

from support import der
from support.der import NULL, TRUE, Draft, attribute, bits, element, extension, integer, oid, sequence

Change = Callable[[Draft], None]

KEY_ID, USAGE, NAMES, BASIC, CONSTRAINTS = (f"2.5.29.{number}" for number in (14, 15, 17, 19, 30))
POLICIES, MAPPINGS, ISSUER_ID, POLICY_LIMITS, PURPOSES = (f"2.5.29.{number}" for number in (32, 33, 35, 36, 37))
ACCESS, ANY_POLICY, LONG_OID = "1.3.6.1.5.5.7.1.1", "2.5.29.32.0", "2.25.4294967296"
EMAIL, DNS, URI, IP = 0x81, 0x82, 0x86, 0x87

# The server sends the extra certificate too, but no chain needs it. The bundle holds the stranger and the root.
ROLES = ("leaf", "issuer", "middle", "root", "extra", "stranger")


def fields(**values: object) -> Change:
    return lambda draft: vars(draft).update(values)


def with_extension(identifier: str, value: bytes, critical: bytes = b"") -> Change:
    return lambda draft: draft.extensions.update({identifier: extension(identifier, value, critical)})


def subtrees(which: int, tag: int, *values: bytes, critical: bytes = TRUE) -> Change:
    bases = [sequence(element(tag, value)) for value in values]
    return with_extension(CONSTRAINTS, sequence(element(0xA0 + which, *bases)), critical)


def policies(*identifiers: str) -> Change:
    return with_extension(POLICIES, sequence(*(sequence(oid(each)) for each in identifiers)))


def key_changes() -> dict[str, Change]:
    """Those for CAs: the test's server cannot shake hands with all of these keys."""
    point = der.public_key_info(ec.generate_private_key(ec.SECP256R1()))
    numbers = bits(sequence(integer(2**2047 + 1), integer(65537)))
    rsa_type = oid("1.2.840.113549.1.1.1")
    return {
        "P-224": fields(key=ec.generate_private_key(ec.SECP224R1())),
        "secp256k1": fields(key=ec.generate_private_key(ec.SECP256K1())),
        "RSA 512": fields(key=der.ManyPrimeRsa(1)),
        "RSA 8192": fields(key=der.ManyPrimeRsa(16)),
        "RSA 8704": fields(key=der.ManyPrimeRsa(17)),
        **{f"exponent {e}": fields(key=der.ManyPrimeRsa(4, e)) for e in (3, 2**31 - 1, 2**32 + 15, 2**64 + 13)},
        "point off its curve": fields(key_info=point[:-1] + bytes([point[-1] ^ 1])),
        "compressed point": fields(key_info=sequence(point[2:23], bits(bytes([2 + point[-1] % 2]) + point[27:59]))),
        "unused bits in the key": fields(key_info=point[:25] + b"\1" + point[26:-1] + bytes([point[-1] & 254])),
        "RSA without NULL": fields(key_info=sequence(sequence(rsa_type), numbers)),
        "unknown key type": fields(key_info=sequence(sequence(oid("1.2.3")), numbers)),
        "short Ed25519": fields(key_info=sequence(sequence(oid("1.3.101.112")), bits(bytes(31)))),
    }


def field_changes() -> dict[str, Change]:
    strings = [(19, b"a_b"), (19, b"a@b"), (19, b"*&"), (12, "é_".encode()), (20, b"\xe9"), (22, b"a_"), (22, b"\xe9")]
    strings += [(18, b"1 2"), (18, b"1a"), (30, b"\0a"), (30, b"\xfd\xd0"), (28, b"\0\0\0a"), (3, b"\0a")]
    ends = [(0x17, b"4901010000Z"), (0x17, b"490101000000+0100"), (0x17, b"490101000000+0000")]
    ends += [(0x17, b"500101000000Z"), (0x18, b"20990101000000.5Z"), (0x18, b"209901010000Z")]
    return {
        **{f"string {tag} {text!r}": fields(attributes=attribute(element(tag, text))) for tag, text in strings},
        **{f"ends {text!r}": fields(not_after=element(tag, text)) for tag, text in ends},
        **{f"serial {number}": fields(serial=integer(number)) for number in (-1, 0, 2**200)},
        **{f"version {number + 1}": fields(version=element(0xA0, integer(number))) for number in (0, 1, 3)},
        **{
            f"signed with {each.name}": fields(digest=each)
            for each in (hashes.SHA1(), hashes.SHA224(), hashes.SHA512())
        },
        "no extensions": fields(version=b"", extensions={}),
        "starts later": fields(not_before=element(0x18, b"20980101000000Z")),
        "long length": fields(serial=b"\x02\x81\x01\x01"),
        "long attribute type": fields(attributes=attribute(element(12, b"a"), LONG_OID)),
        "unique ID": fields(unique_id=element(0x81, b"\0a")),
        "two algorithms": fields(inner_algorithm=sequence(oid("1.2.840.10045.4.3.3"))),
        "issuer in another type": fields(issuer_name=sequence(attribute(element(19, b"root"), "2.5.4.3"))),
        "P-521": fields(key=ec.generate_private_key(ec.SECP521R1())),
        "Ed25519": fields(key=ed25519.Ed25519PrivateKey.generate()),
        "Ed448": fields(key=ed448.Ed448PrivateKey.generate()),
        "RSA 1024": fields(key=rsa.generate_private_key(65537, 1024)),
    }


def name_changes(host: bytes) -> dict[str, Change]:
    names = [
        (DNS, b"a.example.com"),
        (DNS, b"*.example.com"),
        (DNS, b"a..b"),
        (DNS, b"\xe9"),
        (IP, bytes([10, 0, 0, 1])),
    ]
    names += [(IP, b"short"), (EMAIL, b"a@example.com"), (EMAIL, b"nobody"), (EMAIL, b"\xe9@a"), (0x88, b"\x2a")]
    uris = [b"spiffe://example.com:1/a", b"urn:a", b"https://a b/", b"https://a./", b"https://a:b/", b"a/%zz", b":a"]
    names += [(URI, uri) for uri in [*uris, b"https://10.0.0.1/"]]
    return {
        f"name {tag:x} {text!r}": with_extension(NAMES, sequence(element(DNS, host), element(tag, text)))
        for tag, text in names
    }


def constraint_changes() -> dict[str, Change]:
    bases = [(DNS, b"svc"), (DNS, b".SVC"), (DNS, b"vc"), (DNS, b""), (DNS, b"svc."), (DNS, b"b.example.com")]
    bases += [(IP, bytes([10, 0, 0, 0, 255, 0, 0, 0])), (IP, bytes([10, 0, 0, 0, 255, 0, 255, 0])), (IP, bytes(4))]
    bases += [(EMAIL, b"example.com"), (EMAIL, b"a@example.com"), (EMAIL, b"@"), (URI, b"example.com")]
    bases += [(URI, b"10.0.0.1"), (0xA4, sequence())]
    return {
        **{f"permits {tag:x} {text!r}": subtrees(0, tag, text) for tag, text in bases},
        **{f"excludes {tag:x} {text!r}": subtrees(1, tag, text) for tag, text in bases},
        "permits a directory, not critically": subtrees(0, 0xA4, sequence(), critical=b""),
        "empty constraints": with_extension(CONSTRAINTS, sequence()),
    }


def policy_changes() -> dict[str, Change]:
    pairs = [("1.2.1", "1.2.2"), (ANY_POLICY, "1.2.2")]
    return {
        **{f"policy {each}": policies(each) for each in ("1.2.1", "1.2.2", ANY_POLICY, LONG_OID)},
        **{f"maps {a} to {b}": with_extension(MAPPINGS, sequence(sequence(oid(a), oid(b))), TRUE) for a, b in pairs},
        **{
            f"requires a policy after {n}": with_extension(POLICY_LIMITS, sequence(integer(n, 0x80))) for n in (0, 2, 3)
        },
        "inhibits mapping": with_extension(POLICY_LIMITS, sequence(integer(0, 0x80), integer(0, 0x81)), TRUE),
        "inhibits any policy": with_extension("2.5.29.54", integer(0), TRUE),
    }


def extension_changes() -> dict[str, Change]:
    place = element(URI, b"http://example.com")
    values = {
        BASIC: [sequence(), sequence(b"\1\1\1"), *(sequence(TRUE, integer(n)) for n in (-1, 0, 1, 2))],
        USAGE: [bits(b""), bits(b"\x80"), bits(b"\x84\0"), element(3, b"\x07\x84")],
        PURPOSES: [sequence(), *(sequence(oid(each)) for each in ("1.3.6.1.5.5.7.3.2", "2.5.29.37.0", LONG_OID))],
        KEY_ID: [element(4, b"id")],
        ISSUER_ID: [sequence(element(0x80, b"other"))],
        ACCESS: [sequence(sequence(oid("1.3.6.1.5.5.7.48.1"), place))],
        POLICIES: [sequence(sequence(oid("1.2")), sequence(oid("1.2")))],
        "2.5.29.31": [sequence(sequence(element(0xA0, element(tag, place)))) for tag in (0xA0, 0xA1)],
        NAMES: [sequence(), sequence(element(0x88, b"\x2a"))],
        **{each: [] for each in (MAPPINGS, POLICY_LIMITS, CONSTRAINTS, "2.5.29.54", "2.5.29.18", "1.2.3", LONG_OID)},
    }
    changes = {
        f"{identifier} {value.hex()}{' critical' if critical else ''}": with_extension(identifier, value, critical)
        for identifier, options in values.items()
        for value, critical in [(NULL, b""), *((value, critical) for value in options for critical in (b"", TRUE))]
    }

    def twice(draft: Draft) -> None:
        draft.extensions.update(first=extension("1.2.4", NULL), second=extension("1.2.4", NULL))

    flags = {f"critical flag {flag}": with_extension("1.2.3", NULL, bytes([1, 1, flag])) for flag in (0, 1, 255)}
    return {**changes, **flags, "an extension twice": twice}


@dataclass(frozen=True)
class Case:
    description: str
    sent: bytes
    key: bytes
    bundle: bytes


def _private_pem(draft: Draft) -> bytes:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return bytes(draft.key.private_bytes(*form))


class Generator:
    def __init__(self, host: str, seed: int) -> None:
        self._host = host.encode()
        self._random = random.Random(seed)
        self._keys, self._names = key_changes(), name_changes(self._host)
        self._constraints, self._policies = constraint_changes(), policy_changes()
        self._changes = self._keys | self._names | self._constraints | self._policies
        self._changes |= field_changes() | extension_changes()

    def _draft(self, role: str) -> Draft:
        if role == "leaf":
            return Draft(role, {NAMES: extension(NAMES, sequence(element(DNS, self._host)))})
        return Draft(role, {BASIC: extension(BASIC, sequence(TRUE), TRUE)})

    def case(self, changes: Sequence[tuple[str, str]]) -> Case:
        """Each change is a role, and the name of what is odd about the certificate in that role."""
        drafts = {role: self._draft(role) for role in ROLES}
        for role, name in changes:
            self._changes[name](drafts[role])
        leaf, issuer, middle, root, extra, stranger = drafts.values()
        sent = leaf.signed_by(issuer) + issuer.signed_by(middle) + middle.signed_by(root) + extra.signed_by(extra)
        return Case(str(changes), sent, _private_pem(leaf), stranger.signed_by(stranger) + root.signed_by(root))

    def single_changes(self, roles_each: int) -> Iterator[Case]:
        """Every oddity, in some of the roles."""
        for name in self._changes:
            for role in self._random.sample(ROLES[1:5] if name in self._keys else ROLES[:5], roles_each):
                yield self.case([(role, name)])
        yield from (self.case([(role, "RSA 8704")]) for role in ("issuer", "root", "extra"))

    def combinations(self, count: int) -> Iterator[Case]:
        """Oddities that act on each other: constraints on names, policies on policies, and then any at all."""

        def pick(roles: Sequence[str], names: Iterable[str]) -> tuple[str, str]:
            return self._random.choice(roles), self._random.choice(list(names))

        # Go 1.25 and 1.26 disagree on a URI without a domain, under a constraint of another kind.
        disputed = [name for name in self._names if "urn:" in name or "//10." in name]
        yield from (self.case([("leaf", name), ("root", "excludes 86 b'example.com'")]) for name in disputed)
        names = [name for name in self._names if name not in disputed]
        for _ in range(count):
            yield self.case([pick(ROLES[:2], names), pick(ROLES[2:4], self._constraints)])
            asserted = [(role, f"policy {self._random.choice(['1.2.1', '1.2.2', ANY_POLICY])}") for role in ROLES[:3]]
            yield self.case([*asserted, *(pick(ROLES[:4], self._policies) for _ in range(4))])
            yield self.case([pick(ROLES[1:], self._changes) for _ in range(2)])

    def searches(self) -> Iterator[Case]:
        """The right root behind others of its name, and a leaf that is its own root."""
        draft = functools.partial(self._draft, "root")
        lookalikes = [(each := draft()).signed_by(each) for _ in range(100)]
        for count, identified in [(99, False), (100, False), (100, True)]:
            root, leaf = draft(), self._draft("leaf")
            if identified:
                with_extension(KEY_ID, element(4, b"id"))(root)
                with_extension(ISSUER_ID, sequence(element(0x80, b"id")))(leaf)
            bundle = b"".join(lookalikes[:count]) + root.signed_by(root)
            yield Case(f"{count} lookalikes, {identified=}", leaf.signed_by(root), _private_pem(leaf), bundle)
        both = self._draft("leaf")
        both.extensions.update(draft().extensions)
        first, second = both.signed_by(both), both.signed_by(both)
        yield Case("a trusted leaf", first, _private_pem(both), first)
        yield Case("a trusted leaf, issued again", second, _private_pem(both), first)
