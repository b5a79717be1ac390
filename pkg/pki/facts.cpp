#include "pki/facts.hpp"

#include "base/text.hpp"
#include "pki/digest.hpp"
#include "pki/go_rules.hpp"
#include "pki/profile_der.hpp"

#include <ctime>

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
  return openssl::utf8(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index)));
}

std::vector<std::string> attributes(const X509_NAME* name, int nid) {
  std::vector<std::string> values;
  for (int index = X509_NAME_get_index_by_NID(name, nid, -1); index >= 0;
       index = X509_NAME_get_index_by_NID(name, nid, index)) {
    values.push_back(entryText(name, index));
  }
  return values;
}

std::string nameText(const X509_NAME* name) {
  std::vector<std::string> parts(static_cast<std::size_t>(X509_NAME_entry_count(name)));
  for (int index = 0; auto& part : parts) {
    part = openssl::objectName(X509_NAME_ENTRY_get_object(X509_NAME_get_entry(name, index))) + "=" +
           entryText(name, index);
    ++index;
  }
  return join(parts);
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
  if (const X509_NAME* issuer = X509_get_issuer_name(raw);
      join(attributes(issuer, NID_organizationName)) == ourOrganization) {
    facts.issuerOwner = join(attributes(issuer, NID_organizationalUnitName), "");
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
  parseLikeGo(*facts);
  facts->profile = decodeProfile(raw.get(), *facts);
  return facts;
}

std::string Facts::title() const { return quote(commonName.empty() ? subject : commonName); }

} // namespace certkeeper::pki
