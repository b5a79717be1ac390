#include "pki/profile_der.hpp"

#include "pki/der_writer.hpp"
#include "pki/facts.hpp"
#include "pki/names.hpp"

#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

namespace certkeeper::pki {
namespace {

/// In the order of `ExtendedUsage`.
constexpr std::array extendedUsageNids{NID_anyExtendedKeyUsage, NID_server_auth,    NID_client_auth, NID_code_sign,
                                       NID_email_protect,       NID_ipsecEndSystem, NID_ipsecTunnel, NID_ipsecUser,
                                       NID_time_stamp,          NID_OCSP_sign,      NID_ms_sgc,      NID_ns_sgc};
constexpr int keyUsageBits = static_cast<int>(KeyUsage::DecipherOnly) + 1;

/// Go's choice of type. A leaf from an earlier CA of the same subject must have the same bytes as its issuer's name.
int stringTypeOf(const Attribute& part) {
  constexpr std::string_view printableCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 '()+,-./:=?";
  return part.value.find_first_not_of(printableCharacters) == std::string::npos ? V_ASN1_PRINTABLESTRING
                                                                                : V_ASN1_UTF8STRING;
}

std::string encodeEach(const auto& items, const auto& encode) {
  std::string members;
  for (const auto& item : items) {
    members += encode(item);
  }
  return members;
}

/// Each of the names as a GeneralName, passed through `wrap`. The addresses are bytes.
std::string encodeNames(const AlternativeNames& names, const auto& wrap) {
  const auto all = [&wrap](int type, const std::vector<std::string>& values) {
    return encodeEach(values, [&](const std::string& value) { return wrap(der::field(type, value)); });
  };
  return all(GEN_DNS, names.dnsNames) + all(GEN_EMAIL, names.emailAddresses) + all(GEN_IPADD, names.ipAddresses) +
         all(GEN_URI, names.uris);
}

std::string encodeAlternativeNames(const Profile& profile) {
  auto names = profile.names;
  std::ranges::transform(names.ipAddresses, names.ipAddresses.begin(), ipToBytes);
  return encodeNames(names, [](std::string name) { return name; }) +
         encodeEach(profile.otherNames, [](const Attribute& other) {
           return der::group(GEN_OTHERNAME,
                             der::oid(other.oid) + der::group(0, der::element(V_ASN1_UTF8STRING, other.value)));
         });
}

std::string encodeSubtrees(int number, const AlternativeNames& subtrees) {
  return subtrees.size() == 0 ? "" : der::group(number, encodeNames(subtrees, der::sequence));
}

/// A BIT STRING starts with the number of unused bits in its last byte.
std::string encodeKeyUsages(const std::set<KeyUsage>& usages) {
  const auto last = static_cast<unsigned>(*usages.rbegin());
  std::string bytes(2 + (last / 8), '\0');
  bytes[0] = static_cast<char>(7 - (last % 8));
  for (const auto usage : usages) {
    const auto bit = static_cast<unsigned>(usage);
    auto& byte = bytes[1 + (bit / 8)];
    byte = static_cast<char>(static_cast<unsigned char>(byte) | (0x80U >> (bit % 8)));
  }
  return der::element(V_ASN1_BIT_STRING, bytes);
}

std::string encodeBasicConstraints(const Profile& profile) {
  if (!profile.isCa) {
    return der::sequence("");
  }
  const auto length = profile.maxPathLength ? der::integer(static_cast<unsigned>(*profile.maxPathLength)) : "";
  return der::sequence(der::element(V_ASN1_BOOLEAN, "\xFF") + length);
}

std::string encodeAccess(int method, const std::vector<std::string>& urls) {
  return encodeEach(
      urls, [method](const std::string& url) { return der::sequence(der::oid(method) + der::field(GEN_URI, url)); });
}

std::string dottedOid(const ASN1_OBJECT* object) {
  std::array<char, 256> digits{};
  OBJ_obj2txt(digits.data(), digits.size(), object, 1);
  return digits.data();
}

Subject decodeSubject(const X509_NAME* name) {
  Subject subject;
  for (int index = 0, set = -1; index < X509_NAME_entry_count(name); ++index) {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, index);
    if (std::exchange(set, X509_NAME_ENTRY_set(entry)) != X509_NAME_ENTRY_set(entry)) {
      subject.emplace_back();
    }
    subject.back().push_back(
        {dottedOid(X509_NAME_ENTRY_get_object(entry)), openssl::utf8(X509_NAME_ENTRY_get_data(entry))});
  }
  return subject;
}

template <class T, auto Release>
openssl::Handle<T, Release> decodeExtension(const X509* raw, int nid) {
  return openssl::Handle<T, Release>(static_cast<T*>(X509_get_ext_d2i(raw, nid, nullptr, nullptr)));
}

/// Reads what a certificate's facts lack: the other names, and the DNS names in the case in which they are written.
void decodeNames(const X509* raw, Profile& profile) {
  profile.names.dnsNames.clear();
  const auto names = decodeExtension<GENERAL_NAMES, GENERAL_NAMES_free>(raw, NID_subject_alt_name);
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    ASN1_OBJECT* type = nullptr;
    ASN1_TYPE* value = nullptr;
    const GENERAL_NAME* entry = sk_GENERAL_NAME_value(names.get(), index);
    if (entry->type == GEN_DNS) {
      profile.names.dnsNames.emplace_back(openssl::view(entry->d.dNSName));
    } else if (GENERAL_NAME_get0_otherName(entry, &type, &value) == 1) {
      profile.otherNames.push_back(
          {dottedOid(type), value->type == V_ASN1_UTF8STRING ? openssl::utf8(value->value.utf8string) : ""});
    }
  }
}

void decodeUsages(const X509* raw, Profile& profile) {
  const auto bits = decodeExtension<ASN1_BIT_STRING, ASN1_BIT_STRING_free>(raw, NID_key_usage);
  for (int bit = 0; bit < keyUsageBits; ++bit) {
    if (ASN1_BIT_STRING_get_bit(bits.get(), bit) == 1) {
      profile.keyUsages.insert(static_cast<KeyUsage>(bit));
    }
  }
  const auto purposes = decodeExtension<EXTENDED_KEY_USAGE, EXTENDED_KEY_USAGE_free>(raw, NID_ext_key_usage);
  for (int index = 0; index < sk_ASN1_OBJECT_num(purposes.get()); ++index) {
    const auto* known = std::ranges::find(extendedUsageNids, OBJ_obj2nid(sk_ASN1_OBJECT_value(purposes.get(), index)));
    if (known != extendedUsageNids.end()) {
      profile.extendedUsages.insert(static_cast<ExtendedUsage>(known - extendedUsageNids.begin()));
    }
  }
}

} // namespace

std::string encodeSubject(const Subject& subject) {
  return der::sequence(encodeEach(subject, [](const std::vector<Attribute>& name) {
    std::vector<std::string> members(name.size());
    std::ranges::transform(name, members.begin(), [](const Attribute& part) {
      return der::sequence(der::oid(part.oid) + der::element(stringTypeOf(part), part.value));
    });
    return der::set(std::move(members));
  }));
}

std::vector<Extension> encodeExtensions(const Profile& profile) {
  std::vector<Extension> extensions{{NID_basic_constraints, encodeBasicConstraints(profile), true}};
  if (!profile.keyUsages.empty()) {
    extensions.push_back({NID_key_usage, encodeKeyUsages(profile.keyUsages), true});
  }
  const auto addList = [&extensions](int nid, const std::string& members, bool critical = false) {
    if (!members.empty()) {
      extensions.push_back({nid, der::sequence(members), critical});
    }
  };
  addList(NID_ext_key_usage, encodeEach(profile.extendedUsages, [](ExtendedUsage usage) {
            return der::oid(extendedUsageNids.at(static_cast<std::size_t>(usage)));
          }));
  addList(NID_subject_alt_name, encodeAlternativeNames(profile), profile.subject.empty());
  addList(NID_name_constraints,
          encodeSubtrees(0, profile.nameConstraints.permitted) + encodeSubtrees(1, profile.nameConstraints.excluded),
          profile.nameConstraintsAreCritical);
  addList(NID_crl_distribution_points, encodeEach(profile.crlDistributionPoints, [](const std::string& url) {
            return der::sequence(der::group(0, der::group(0, der::field(GEN_URI, url))));
          }));
  addList(NID_info_access, encodeAccess(NID_ad_OCSP, profile.ocspServers) +
                               encodeAccess(NID_ad_ca_issuers, profile.issuingCertificateUrls));
  return extensions;
}

Profile decodeProfile(const X509* raw, const Certificate::Facts& facts) {
  Profile read{.subject = decodeSubject(X509_get_subject_name(raw)),
               .names = facts.names,
               .isCa = facts.isCa,
               .nameConstraints = facts.nameConstraints ? *facts.nameConstraints : NameConstraints()};
  decodeNames(raw, read);
  decodeUsages(raw, read);
  return read;
}

const Profile& Certificate::profile() const { return facts_->profile; }

} // namespace certkeeper::pki
