#include "base/text.hpp"
#include "pki/der_reader.hpp"
#include "pki/facts.hpp"
#include "pki/go_rules.hpp"
#include "pki/names.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <set>

namespace certkeeper::pki {
namespace {

using Element = DerReader::Element;

constexpr int sequence = DerReader::sequence;
constexpr int emailTag = DerReader::primitiveField(GEN_EMAIL);
constexpr int dnsTag = DerReader::primitiveField(GEN_DNS);
constexpr int uriTag = DerReader::primitiveField(GEN_URI);
constexpr int ipTag = DerReader::primitiveField(GEN_IPADD);

openssl::Handle<ASN1_OBJECT, ASN1_OBJECT_free> objectOf(const Element& identifier) {
  const unsigned char* position = openssl::bytesOf(identifier.encoded);
  const auto length = static_cast<long>(identifier.encoded.size());
  return {length == 0 ? nullptr : d2i_ASN1_OBJECT(nullptr, &position, length), {}};
}

int nidOf(const Element& identifier) { return OBJ_obj2nid(objectOf(identifier).get()); }

bool isAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool isPositive(std::string_view integer) {
  return (integer.front() & 0x80) == 0 && integer != std::string_view("\0", 1);
}

/// OpenSSL has already refused a UTF8String or a BMPString that is not valid Unicode.
std::string defectOfString(const Element& value) {
  const auto only = [&value](std::string_view type, std::string_view allowed) {
    const auto stray = value.contents.find_first_not_of(allowed);
    return stray == std::string_view::npos
               ? ""
               : fmt::format("the character {} in a {}", quote(value.contents.substr(stray, 1)), type);
  };
  switch (value.tag) {
  case V_ASN1_PRINTABLESTRING:
    return only("PrintableString", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 '()+,-./:=?*&");
  case V_ASN1_NUMERICSTRING: return only("NumericString", "0123456789 ");
  case V_ASN1_IA5STRING: return isAscii(value.contents) ? "" : "a character that is not ASCII in an IA5String";
  case V_ASN1_BMPSTRING:
    for (std::size_t index = 0; index + 1 < value.contents.size(); index += 2) {
      const auto* bytes = openssl::bytesOf(value.contents) + index;
      const int point = (bytes[0] * 256) + bytes[1];
      if (point >= 0xFFFE || (point >= 0xFDD0 && point <= 0xFDEF) || (point >= 0xD800 && point <= 0xDFFF)) {
        return "an invalid character in a BMPString";
      }
    }
    return "";
  case V_ASN1_UTF8STRING:
  case V_ASN1_T61STRING: return "";
  default: return fmt::format("a value of type {} in an attribute", ASN1_tag2str(value.tag & 0x1F));
  }
}

/// OpenSSL has checked the values. Go also wants seconds in a GeneralizedTime, no fraction, and UTC written as `Z`.
bool hasGoTimeFormat(const Element& time) {
  const auto digits = std::min(time.contents.find_first_not_of("0123456789"), time.contents.size());
  const auto zone = time.contents.substr(digits);
  return (time.tag == V_ASN1_UTCTIME ? digits == 10 || digits == 12 : digits == 14) &&
         (zone == "Z" || (zone.size() == 5 && zone.front() != '.' && !zone.ends_with("0000")));
}

/// A mask is some one bits and then only zero bits.
bool isAddressRange(std::string_view range) {
  auto mask = range.substr(range.size() / 2);
  mask.remove_prefix(std::min(mask.find_first_not_of('\xFF'), mask.size()));
  const unsigned zeros = mask.empty() ? 0 : 0xFFU - static_cast<unsigned char>(mask.front());
  return (range.size() == 8 || range.size() == 32) && (zeros & (zeros + 1)) == 0 &&
         mask.find_first_not_of('\0', 1) == std::string_view::npos;
}

/// Follows x509.ParseCertificate. It reads on after a defect, so that such a certificate can still be described.
class GoParser {
public:
  explicit GoParser(Certificate::Facts& facts) : facts_(facts) {}

  void run() {
    auto certificate = DerReader(facts_.der, failed_).enter(sequence);
    auto body = certificate.enter(sequence);
    const auto outerAlgorithm = certificate.take(sequence).contents;
    certificate.bitString();
    const auto version =
        body.nextIs(DerReader::constructedField(0)) ? body.enter(DerReader::constructedField(0)).integer() : 0;
    refuseIf(version < 0 || version > 2, "an unknown version");
    facts_.isVersion3 = version == 2;
    facts_.isCa = version == 0 && facts_.subjectDer == facts_.issuerDer;
    refuseIf((body.bigInteger().front() & 0x80) != 0, "a negative serial number");
    refuseIf(body.take(sequence).contents != outerAlgorithm && !failed_, "two different signature algorithms");
    DerReader(outerAlgorithm, failed_).objectIdentifier();
    endOf("DER encoding");
    readName(body.enter(sequence), "issuer");
    auto validity = body.enter(sequence);
    validity.require(hasGoTimeFormat(validity.any()) && hasGoTimeFormat(validity.any()));
    endOf("validity period");
    readName(body.enter(sequence), "subject");
    readPublicKey(body.enter(sequence));
    if (version > 0) {
      body.enterOptional(DerReader::primitiveField(1));
      body.enterOptional(DerReader::primitiveField(2));
    }
    if (facts_.isVersion3 && body.nextIs(DerReader::constructedField(3))) {
      readExtensions(body.enter(DerReader::constructedField(3)).enter(sequence));
    }
    endOf("DER encoding");
  }

private:
  void refuseIf(bool condition, std::string_view defect) {
    if (condition && facts_.defect.empty()) {
      facts_.defect = defect;
    }
  }

  /// Blames `part` for any read that failed since the last call.
  void endOf(std::string_view part) {
    if (std::exchange(failed_, false)) {
      refuseIf(true, fmt::format("a malformed {}", part));
    }
  }

  void readName(DerReader name, std::string_view field) {
    while (!name.empty()) {
      for (auto attributes = name.enter(DerReader::set); !attributes.empty();) {
        auto attribute = attributes.enter(sequence);
        attribute.objectIdentifier();
        if (const auto defect = defectOfString(attribute.any()); !defect.empty() && !failed_) {
          refuseIf(true, fmt::format("{} of its {}", defect, field));
        }
      }
    }
    endOf(field);
  }

  /// A key of a type that Go does not know is no defect, although nothing can be verified with it.
  void readPublicKey(DerReader info) {
    auto algorithm = info.enter(sequence);
    const int type = nidOf(algorithm.objectIdentifier());
    const auto parameters = algorithm.empty() ? Element() : algorithm.any();
    info.require(DerReader(info).any().contents.starts_with('\0'));
    const auto key = info.bitString();
    if (type == NID_rsaEncryption) {
      auto numbers = DerReader(key, failed_).enter(sequence);
      numbers.require(parameters.tag == V_ASN1_NULL && isPositive(numbers.bigInteger()) && numbers.integer() > 0);
    } else if (type == NID_X9_62_id_ecPublicKey) {
      const auto unsupported = facts_.publicKey.unsupportedKind();
      refuseIf(!unsupported.empty(), unsupported);
      info.require(!unsupported.empty() || facts_.publicKey.isOnItsCurve());
    } else if (type == NID_ED25519) {
      info.require(parameters.encoded.empty() && key.size() == 32);
    } else if (type == NID_dsa) {
      auto group = DerReader(parameters.encoded, failed_).enter(sequence);
      info.require(isPositive(DerReader(key, failed_).bigInteger()) && isPositive(group.bigInteger()) &&
                   isPositive(group.bigInteger()) && isPositive(group.bigInteger()));
    }
    endOf("public key");
  }

  void readExtensions(DerReader extensions) {
    std::set<std::string_view> seen;
    while (!extensions.empty()) {
      auto extension = extensions.enter(sequence);
      const auto identifier = extension.objectIdentifier();
      refuseIf(failed_, "an extension whose object identifier is malformed or has a number over 31 bits");
      const auto object = objectOf(identifier);
      const int nid = OBJ_obj2nid(object.get());
      const bool critical = extension.optionalBoolean();
      const bool understood = readExtension(nid, extension.enter(V_ASN1_OCTET_STRING));
      const auto name = openssl::objectName(object.get());
      if (!seen.insert(identifier.contents).second) {
        refuseIf(true, fmt::format("two {} extensions", name));
      }
      if (critical &&
          (nid == NID_subject_key_identifier || nid == NID_authority_key_identifier || nid == NID_info_access)) {
        refuseIf(true, fmt::format("a critical {} extension", name));
      } else if (critical && !understood) {
        facts_.unhandledExtension = name;
      }
      endOf(name + " extension");
    }
  }

  /// Returns whether Go understands the extension.
  bool readExtension(int nid, DerReader value) {
    switch (nid) {
    case NID_subject_alt_name: return readAlternativeNames(value.enter(sequence));
    case NID_name_constraints: return readNameConstraints(value);
    case NID_basic_constraints: readBasicConstraints(value.enter(sequence)); break;
    case NID_key_usage: readKeyUsage(value.bitString()); break;
    case NID_ext_key_usage: readExtendedKeyUsage(value.enter(sequence)); break;
    case NID_subject_key_identifier: facts_.subjectKeyIdentifier = value.take(V_ASN1_OCTET_STRING).contents; break;
    case NID_authority_key_identifier:
      if (auto fields = value.enter(sequence); fields.nextIs(DerReader::primitiveField(0))) {
        facts_.authorityKeyIdentifier = fields.any().contents;
      }
      break;
    case NID_crl_distribution_points: readDistributionPoints(value.enter(sequence)); break;
    case NID_info_access:
      for (auto entries = value.enter(sequence); !entries.empty();) {
        auto entry = entries.enter(sequence);
        entry.objectIdentifier();
        entry.enterOptional(uriTag);
      }
      break;
    case NID_certificate_policies: readPolicies(value.enter(sequence)); break;
    case NID_policy_mappings: readPolicyMappings(value.enter(sequence)); break;
    case NID_policy_constraints: readPolicyConstraints(value.enter(sequence)); break;
    case NID_inhibit_any_policy: policies().inhibitAnyAfter = value.integer(); break;
    default: return false;
    }
    return true;
  }

  bool readAlternativeNames(DerReader list) {
    auto& names = facts_.names;
    while (!list.empty()) {
      const auto [tag, text, encoded] = list.any();
      if (tag == dnsTag) {
        refuseIf(!isAscii(text), "a DNS name that is not ASCII");
        names.dnsNames.push_back(lowerCase(text));
      } else if (tag == emailTag) {
        refuseIf(!isAscii(text), "an email address that is not ASCII");
        names.emailAddresses.emplace_back(text);
      } else if (tag == uriTag) {
        refuseIf(!isAscii(text) || !hostOfUri(text), "a malformed URI among its names");
        names.uris.emplace_back(text);
      } else if (auto address = ipFromBytes(text); tag == ipTag && !address.empty()) {
        names.ipAddresses.push_back(std::move(address));
      } else {
        refuseIf(tag == ipTag, "a malformed IP address");
      }
    }
    return names.size() > 0;
  }

  bool readNameConstraints(DerReader value) {
    auto fields = value.enter(sequence);
    const auto permitted = fields.enterOptional(DerReader::constructedField(0));
    const auto excluded = fields.enterOptional(DerReader::constructedField(1));
    value.require(value.empty() && fields.empty() && (!permitted.empty() || !excluded.empty()));
    facts_.nameConstraints = std::make_unique<NameConstraints>();
    const bool understood = readSubtrees(permitted, facts_.nameConstraints->permitted);
    return readSubtrees(excluded, facts_.nameConstraints->excluded) && understood;
  }

  static bool readSubtrees(DerReader list, AlternativeNames& subtrees) {
    bool understood = true;
    while (!list.empty()) {
      const auto [tag, text, encoded] = list.enter(sequence).any();
      const bool isDomain = isGoDomain(text.starts_with('.') && text.size() > 1 ? text.substr(1) : text);
      if (tag == dnsTag) {
        list.require(isDomain);
        subtrees.dnsNames.push_back(lowerCase(text));
      } else if (tag == ipTag) {
        list.require(isAddressRange(text));
        subtrees.ipAddresses.emplace_back(text);
      } else if (tag == emailTag) {
        list.require(text.find('@') == std::string_view::npos ? isDomain : domainOfMailbox(text).has_value());
        subtrees.emailAddresses.emplace_back(text);
      } else if (tag == uriTag) {
        list.require(isDomain && ipToBytes(text).empty());
        subtrees.uris.push_back(lowerCase(text));
      } else {
        understood = false;
      }
    }
    return understood;
  }

  void readBasicConstraints(DerReader fields) {
    facts_.isCa = fields.optionalBoolean();
    if (fields.nextIs(V_ASN1_INTEGER)) {
      const auto length = fields.integer();
      fields.require(length >= 0);
      facts_.maxPathLength = static_cast<std::uint64_t>(length);
    }
  }

  /// A key usage with none of its nine bits set restricts nothing.
  void readKeyUsage(std::string_view bits) {
    const bool anySet = (!bits.empty() && bits[0] != 0) || (bits.size() > 1 && (bits[1] & 0x80) != 0);
    facts_.allowsCertificateSigning = !anySet || (bits[0] & KU_KEY_CERT_SIGN) != 0;
  }

  void readExtendedKeyUsage(DerReader purposes) {
    facts_.allowsServers = facts_.allowsClients = purposes.empty();
    while (!purposes.empty()) {
      const int purpose = nidOf(purposes.objectIdentifier());
      facts_.allowsServers |= purpose == NID_server_auth || purpose == NID_anyExtendedKeyUsage;
      facts_.allowsClients |= purpose == NID_client_auth || purpose == NID_anyExtendedKeyUsage;
    }
  }

  /// Go accepts only full names here, not names that are relative to the CRL's issuer.
  static void readDistributionPoints(DerReader points) {
    constexpr int first = DerReader::constructedField(0);
    while (!points.empty()) {
      if (auto point = points.enter(sequence); point.nextIs(first)) {
        for (auto names = point.enter(first).enter(first); names.nextIs(uriTag);) {
          names.any();
        }
      }
    }
  }

  Policies& policies() {
    if (!facts_.policies) {
      facts_.policies = std::make_unique<Policies>();
    }
    return *facts_.policies;
  }

  void readPolicies(DerReader list) {
    while (!list.empty()) {
      list.require(policies().asserted.emplace(list.enter(sequence).objectIdentifier(true).contents).second);
    }
  }

  void readPolicyMappings(DerReader list) {
    while (!list.empty()) {
      auto mapping = list.enter(sequence);
      auto& subjectPolicies = policies().mappings[std::string(mapping.take(V_ASN1_OBJECT).contents)];
      subjectPolicies.emplace(mapping.take(V_ASN1_OBJECT).contents);
    }
  }

  void readPolicyConstraints(DerReader fields) {
    if (fields.nextIs(DerReader::primitiveField(0))) {
      policies().requireExplicitAfter = fields.integer(DerReader::primitiveField(0));
    }
    if (fields.nextIs(DerReader::primitiveField(1))) {
      policies().inhibitMappingAfter = fields.integer(DerReader::primitiveField(1));
    }
  }

  Certificate::Facts& facts_;
  bool failed_ = false;
};

} // namespace

void parseLikeGo(Certificate::Facts& facts) { GoParser(facts).run(); }

const std::string& whyGoCannotParse(const Certificate& certificate) { return certificate.facts().defect; }

} // namespace certkeeper::pki
