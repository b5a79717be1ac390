#include "pki/facts.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"
#include "pki/names.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

namespace certkeeper::pki {
namespace {

using Facts = Certificate::Facts;

std::optional<WallTime> readTime(const ASN1_TIME* time) {
  std::tm parts{};
  if (ASN1_TIME_to_tm(time, &parts) != 1) {
    return std::nullopt;
  }
  return WallTime(std::chrono::seconds(timegm(&parts)));
}

std::string nameDer(const X509_NAME* name) {
  const unsigned char* der = nullptr;
  std::size_t length = 0;
  X509_NAME_get0_der(name, &der, &length);
  return std::string(openssl::view(der, static_cast<long>(length)));
}

std::string entryText(const X509_NAME* name, int index) {
  unsigned char* text = nullptr;
  const int length = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index)));
  const openssl::Buffer owner(text);
  return std::string(openssl::view(text, length));
}

std::vector<std::string> attributes(const X509_NAME* name, int nid) {
  std::vector<std::string> values;
  for (int index = X509_NAME_get_index_by_NID(name, nid, -1); index >= 0;
       index = X509_NAME_get_index_by_NID(name, nid, index)) {
    values.push_back(entryText(name, index));
  }
  return values;
}

std::string objectName(const ASN1_OBJECT* object) {
  if (const int nid = OBJ_obj2nid(object); nid != NID_undef) {
    return OBJ_nid2sn(nid);
  }
  std::array<char, 128> digits{};
  OBJ_obj2txt(digits.data(), digits.size(), object, 1);
  return digits.data();
}

std::string nameText(const X509_NAME* name) {
  std::vector<std::string> parts(static_cast<std::size_t>(X509_NAME_entry_count(name)));
  for (int index = 0; auto& part : parts) {
    part = objectName(X509_NAME_ENTRY_get_object(X509_NAME_get_entry(name, index))) + "=" + entryText(name, index);
    ++index;
  }
  return join(parts);
}

/// Null if the extension is absent. One that is there twice, or cannot be read, is also a defect.
template <class T, auto Release>
openssl::Handle<T, Release> readExtension(const X509* raw, int nid, Facts& facts) {
  int critical = 0;
  openssl::Handle<T, Release> value(static_cast<T*>(X509_get_ext_d2i(raw, nid, &critical, nullptr)));
  if (!value && critical != -1) {
    facts.defect = fmt::format("a malformed {} extension", OBJ_nid2sn(nid));
  }
  return value;
}

void readAlternativeNames(const X509* raw, Facts& facts) {
  const auto names = readExtension<GENERAL_NAMES, GENERAL_NAMES_free>(raw, NID_subject_alt_name, facts);
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), index);
    if (name->type == GEN_DNS) {
      const auto text = openssl::view(name->d.dNSName);
      if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) {
        facts.defect = "a DNS name that is not ASCII";
      }
      facts.dnsNames.push_back(lowerCase(text));
    } else if (name->type == GEN_IPADD) {
      if (auto address = ipFromBytes(openssl::view(name->d.iPAddress)); !address.empty()) {
        facts.ipAddresses.push_back(std::move(address));
      } else {
        facts.defect = "a malformed IP address";
      }
    }
  }
}

void readBasicConstraints(const X509* raw, Facts& facts) {
  const auto basic = readExtension<BASIC_CONSTRAINTS, BASIC_CONSTRAINTS_free>(raw, NID_basic_constraints, facts);
  if (!basic) {
    facts.isCa = X509_get_version(raw) == X509_VERSION_1 && facts.subjectDer == facts.issuerDer;
    return;
  }
  facts.isCa = basic->ca != 0;
  if (std::uint64_t length = 0; basic->pathlen != nullptr && ASN1_INTEGER_get_uint64(&length, basic->pathlen) == 1) {
    facts.maxPathLength = length;
  }
}

void readUsages(const X509* raw, Facts& facts) {
  if (const auto usage = readExtension<ASN1_BIT_STRING, ASN1_BIT_STRING_free>(raw, NID_key_usage, facts)) {
    const auto bits = openssl::view(usage.get());
    const bool statesNothing = bits.find_first_not_of('\0') == std::string_view::npos;
    facts.allowsCertificateSigning = statesNothing || (bits.front() & KU_KEY_CERT_SIGN) != 0;
  }
  const auto purposes = readExtension<EXTENDED_KEY_USAGE, EXTENDED_KEY_USAGE_free>(raw, NID_ext_key_usage, facts);
  facts.allowsServers = sk_ASN1_OBJECT_num(purposes.get()) <= 0;
  for (int index = 0; index < sk_ASN1_OBJECT_num(purposes.get()); ++index) {
    const int purpose = OBJ_obj2nid(sk_ASN1_OBJECT_value(purposes.get(), index));
    facts.allowsServers = facts.allowsServers || purpose == NID_server_auth || purpose == NID_anyExtendedKeyUsage;
  }
}

/// Returns whether Go understands every kind of name in `subtrees`.
bool readSubtrees(const STACK_OF(GENERAL_SUBTREE) * subtrees, NameConstraints::Subtrees& result) {
  bool understood = true;
  for (int index = 0; index < sk_GENERAL_SUBTREE_num(subtrees); ++index) {
    const GENERAL_NAME* name = sk_GENERAL_SUBTREE_value(subtrees, index)->base;
    if (name->type == GEN_DNS) {
      result.domains.push_back(lowerCase(openssl::view(name->d.dNSName)));
    } else if (name->type == GEN_IPADD) {
      result.ranges.emplace_back(openssl::view(name->d.iPAddress));
    } else if (name->type != GEN_EMAIL && name->type != GEN_URI) {
      understood = false;
    }
  }
  return understood;
}

/// Returns whether Go understands them all.
bool readNameConstraints(const X509* raw, Facts& facts) {
  const auto constraints = readExtension<NAME_CONSTRAINTS, NAME_CONSTRAINTS_free>(raw, NID_name_constraints, facts);
  if (!constraints) {
    return true;
  }
  const bool permittedUnderstood = readSubtrees(constraints->permittedSubtrees, facts.nameConstraints.permitted);
  return readSubtrees(constraints->excludedSubtrees, facts.nameConstraints.excluded) && permittedUnderstood;
}

void judgeCriticalExtension(const ASN1_OBJECT* object, bool constraintsUnderstood, Facts& facts) {
  const int nid = OBJ_obj2nid(object);
  constexpr std::array understood{NID_key_usage,       NID_basic_constraints,       NID_subject_alt_name,
                                  NID_ext_key_usage,   NID_crl_distribution_points, NID_certificate_policies,
                                  NID_policy_mappings, NID_policy_constraints,      NID_inhibit_any_policy};
  if (nid == NID_subject_key_identifier || nid == NID_authority_key_identifier || nid == NID_info_access) {
    facts.defect = fmt::format("a critical {} extension", objectName(object));
  } else if (nid == NID_name_constraints ? !constraintsUnderstood
                                         : std::ranges::find(understood, nid) == understood.end()) {
    facts.unhandledExtension = objectName(object);
  }
}

void readExtensions(const X509* raw, Facts& facts) {
  readAlternativeNames(raw, facts);
  readBasicConstraints(raw, facts);
  readUsages(raw, facts);
  const bool constraintsUnderstood = readNameConstraints(raw, facts);
  facts.subjectKeyIdentifier = openssl::view(
      readExtension<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(raw, NID_subject_key_identifier, facts).get());

  std::set<std::string> seen;
  for (int index = 0; index < X509_get_ext_count(raw); ++index) {
    X509_EXTENSION* extension = X509_get_ext(raw, index);
    const ASN1_OBJECT* object = X509_EXTENSION_get_object(extension);
    if (!seen.insert(objectName(object)).second) {
      facts.defect = fmt::format("two {} extensions", objectName(object));
    }
    if (X509_EXTENSION_get_critical(extension) != 0) {
      judgeCriticalExtension(object, constraintsUnderstood, facts);
    }
  }
}

void readNames(const X509* raw, Facts& facts) {
  const X509_NAME* subject = X509_get_subject_name(raw);
  facts.subject = nameText(subject);
  facts.subjectDer = nameDer(subject);
  facts.issuer = nameText(X509_get_issuer_name(raw));
  facts.issuerDer = nameDer(X509_get_issuer_name(raw));
  if (const auto commonNames = attributes(subject, NID_commonName); !commonNames.empty()) {
    facts.commonName = commonNames.back();
  }
  if (facts.subjectDer == facts.issuerDer && join(attributes(subject, NID_organizationName)) == ourOrganization) {
    facts.owner = join(attributes(subject, NID_organizationalUnitName), "");
  }
}

} // namespace

std::shared_ptr<const Facts> Facts::read(std::string_view der) {
  const openssl::ErrorScope errors;
  der = der.substr(0, openssl::sequenceLength(der));
  const auto raw = openssl::parseStructure(der);
  if (!raw) {
    return nullptr;
  }
  const auto start = readTime(X509_get0_notBefore(raw.get()));
  const auto end = readTime(X509_get0_notAfter(raw.get()));
  if (!start || !end) {
    return nullptr;
  }
  auto facts = std::make_shared<Facts>();
  facts->der = der;
  facts->fingerprint = sha256Hex(der);
  facts->notBefore = *start;
  facts->notAfter = *end;
  facts->publicKey = PublicKey::read(X509_get_X509_PUBKEY(raw.get()));
  facts->publicKeyId = sha256Hex(facts->publicKey.bytes());
  facts->signatureAlgorithm = X509_get_signature_nid(raw.get());
  readNames(raw.get(), *facts);
  readExtensions(raw.get(), *facts);
  if (ASN1_STRING_type(X509_get0_serialNumber(raw.get())) == V_ASN1_NEG_INTEGER) {
    facts->defect = "a negative serial number";
  }
  return facts;
}

} // namespace certkeeper::pki
