// Writes Java's own keystore format, which no C library does.

#include "base/text.hpp"
#include "pki/der_writer.hpp"
#include "pki/keystore.hpp"
#include "pki/keystore_names.hpp"

#include <openssl/sha.h>

namespace certkeeper::pki {
namespace {

std::string bigEndian(std::uint64_t number, std::size_t bytes) {
  std::string encoded(bytes, '\0');
  for (auto byte = encoded.rbegin(); byte != encoded.rend(); ++byte, number >>= 8U) {
    *byte = static_cast<char>(number & 0xFFU);
  }
  return encoded;
}

std::string withLength(std::string_view bytes, std::size_t lengthBytes) {
  return bigEndian(bytes.size(), lengthBytes).append(bytes);
}

/// The key is XORed with a chain of hashes that starts from a salt, and is followed by its checksum.
std::string protectForJks(const std::string& key, const std::string& password) {
  const auto salt = openssl::randomBytes(SHA_DIGEST_LENGTH);
  auto encrypted = key;
  auto block = salt;
  for (std::size_t index = 0; index < key.size(); ++index) {
    if (index % block.size() == 0) {
      block = openssl::sha1(block.insert(0, password));
    }
    encrypted[index] = static_cast<char>(key[index] ^ block[index % block.size()]);
  }
  return der::sequence(der::sequence(der::oid("1.3.6.1.4.1.42.2.17.1.1") + der::null()) +
                       der::octets(salt + encrypted + openssl::sha1(password + key)));
}

class JksWriter {
public:
  explicit JksWriter(std::string_view password) : password_(toUtf16(password)) {}

  void addKey(std::string_view alias, const PrivateKey& key, const Certificates& chain) {
    // Java looks an alias up in lower case.
    keyAlias_ = lowerCase(alias);
    beginEntry(Entry::Key, keyAlias_, chain.front());
    entries_ += withLength(protectForJks(key.der(KeyEncoding::Pkcs8), password_), 4) + bigEndian(chain.size(), 4);
    for (const auto& certificate : chain) {
      addCertificate(certificate);
    }
  }

  void addTrusted(const Certificates& cas) {
    for (std::size_t index = 0; const auto& ca : cas) {
      index += trustedAlias(index) == keyAlias_ ? 1U : 0U;
      beginEntry(Entry::Trusted, trustedAlias(index++), ca);
      addCertificate(ca);
    }
  }

  [[nodiscard]] std::string finish() const {
    constexpr std::uint64_t magicAndVersion = 0xFEEDFEED00000002;
    const auto contents = bigEndian(magicAndVersion, 8) + bigEndian(count_, 4) + entries_;
    // The format fixes these words.
    return contents + openssl::sha1(password_ + "Mighty Aphrodite" + contents);
  }

private:
  enum class Entry { Key = 1, Trusted = 2 };

  void beginEntry(Entry kind, std::string_view alias, const Certificate& certificate) {
    const auto created =
        std::chrono::duration_cast<std::chrono::milliseconds>(certificate.notBefore().time_since_epoch());
    entries_ += bigEndian(static_cast<std::uint64_t>(kind), 4) + withLength(alias, 2) +
                bigEndian(static_cast<std::uint64_t>(created.count()), 8);
    ++count_;
  }

  void addCertificate(const Certificate& certificate) {
    entries_ += withLength("X.509", 2) + withLength(certificate.der(), 4);
  }

  std::string password_;
  std::string keyAlias_;
  std::string entries_;
  std::size_t count_ = 0;
};

} // namespace

std::string jksKeystore(const PrivateKey& key, const Certificates& chain, std::string_view alias,
                        const Certificates& cas, std::string_view password) {
  JksWriter writer(password);
  writer.addKey(alias, key, chain);
  writer.addTrusted(cas);
  return writer.finish();
}

std::string jksTruststore(const Certificates& cas, std::string_view password) {
  JksWriter writer(password);
  writer.addTrusted(cas);
  return writer.finish();
}

} // namespace certkeeper::pki
