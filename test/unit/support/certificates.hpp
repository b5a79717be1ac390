#pragma once

#include "pki/bundle.hpp"
#include "pki/issue.hpp"
#include "support/catch.hpp"

#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

namespace certkeeper::pki::fixtures {

/// The openssl command dates certificates by the real clock. Tests stay hours away from any of their bounds.
inline WallTime today() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()) + 1h; }

inline constexpr WallTime epoch = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

struct Pair {
  PrivateKey key;
  Certificate certificate;
};

inline Pair makeCa(WallTime now = epoch, Duration validity = 1000h, KeyAlgorithm algorithm = KeyAlgorithm::EcdsaP256) {
  const auto key = PrivateKey::generate(algorithm);
  const auto certificate = issueCa(key, "shop/hook-ca", now, now + validity);
  REQUIRE(certificate.has_value());
  return {key, *certificate};
}

inline Certificate makeLeaf(const Pair& signer, const std::vector<std::string>& dnsNames = {"hook.shop.svc"},
                            const std::vector<std::string>& ipAddresses = {}, WallTime now = epoch) {
  const auto leaf = issueLeaf(PrivateKey::generate(KeyAlgorithm::EcdsaP256), signer.certificate, signer.key, dnsNames,
                              ipAddresses, now, now + 100h);
  REQUIRE(leaf.has_value());
  return *leaf;
}

template <class T, class E>
std::string errorOf(const Result<T, E>& result) {
  return result.has_error() ? result.error().message : "no error";
}

template <class T, class E>
T valueOf(const Result<T, E>& result) {
  if (result.has_error()) {
    throw std::runtime_error(result.error().message);
  }
  return *result;
}

/// A temporary folder in which the openssl command makes and judges files, independently of the package.
class Workshop {
public:
  Workshop() : folder_((std::filesystem::temp_directory_path() / "pki-test-XXXXXX").string()) {
    REQUIRE(mkdtemp(folder_.data()) != nullptr);
    write("empty.cnf", "[req]\ndistinguished_name=dn\n[dn]\n");
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const { std::ofstream(folder_ + "/" + name) << text; }

  /// What the command prints. It must succeed.
  std::string run(const std::string& command) const {
    FILE* pipe = popen(("cd " + folder_ + " && { " + command + "; } 2>errors || { cat errors; false; }").c_str(), "r");
    REQUIRE(pipe != nullptr);
    std::string output;
    std::array<char, 4096> buffer{};
    while (const auto length = std::fread(buffer.data(), 1, buffer.size(), pipe)) {
      output.append(buffer.data(), length);
    }
    INFO(command << "\n" << output);
    REQUIRE(pclose(pipe) == 0);
    return output;
  }

  /// Makes NAME.key, unless it is there, and NAME.crt, good for 30 days. `options` are those of `openssl req`.
  Certificate certify(const std::string& name, const std::string& options, const std::string& signer = "") const {
    const auto signing = signer.empty() ? "" : fmt::format("-CA {0}.crt -CAkey {0}.key", signer);
    const auto text = run(fmt::format(
        "{{ test -f {0}.key || openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out {0}.key; }} && "
        "openssl req -config empty.cnf -x509 -key {0}.key -subj /CN={0} -days 30 {1} {2} -out {0}.crt && cat {0}.crt",
        name, signing, options));
    const auto certificates = parseCertificates(text);
    REQUIRE(certificates.has_value());
    return certificates->front();
  }

  Pair makeSigner(const std::string& name, const std::string& options, const std::string& signer = "") const {
    const auto certificate = certify(name, options, signer);
    const auto key = PrivateKey::parse(run("cat " + name + ".key"));
    REQUIRE(key.has_value());
    return {*key, certificate};
  }

private:
  std::string folder_;
};

inline const std::string asCa = " -addext basicConstraints=critical,CA:TRUE ";
inline const std::string asServer = " -addext subjectAltName=DNS:hook.shop.svc ";

} // namespace certkeeper::pki::fixtures
