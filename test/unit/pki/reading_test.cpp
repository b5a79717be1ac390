#include "base/text.hpp"
#include "pki/bundle.hpp"
#include "support/certificates.hpp"

#include <rapidcheck.h>

#include <functional>

using namespace certkeeper;
using namespace certkeeper::pki;
using namespace certkeeper::pki::fixtures;

namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string asUtf16(const std::string& text) {
  std::string wide = "\xFF\xFE";
  for (const char c : text) {
    wide.append({c, '\0'});
  }
  return wide;
}

struct Variation {
  std::string name;
  std::function<std::string(const std::string&)> apply;
  /// How many certificates Go reads from a bundle of two.
  std::size_t readByGo = 0;
  bool needsRewrite = true;
};

/// These can follow each other in this order.
const std::vector<Variation> textVariations{
    {"no final newline", [](const auto& text) { return std::string(trim(text)); }, 2, false},
    {"blank lines", [](const auto& text) { return replaced(text, "\n", "\n\n"); }, 2, false},
    {"trailing spaces", [](const auto& text) { return replaced(text, "\n", " \t\n"); }, 2, false},
    {"bag attributes", [](const auto& text) { return "Bag Attributes\n    localKeyID: 01\n" + text + "\nend"; }, 2},
    {"indentation", [](const auto& text) { return "    " + replaced(text, "\n", "\n    "); }},
    {"CRLF", [](const auto& text) { return replaced(text, "\n", "\r\n"); }, 2, false},
    {"one line", [](const auto& text) { return replaced(text, "\n", " "); }},
    {"byte order mark", [](const auto& text) { return "\xEF\xBB\xBF" + text; }, 1},
    {"base64 twice", [](const auto& text) { return encodeBase64(text) + "\n"; }},
};

const std::vector<Variation> otherVariations{
    {"UTF-16", asUtf16},
    {"base64 three times", [](const auto& text) { return encodeBase64(encodeBase64(text)); }},
    {"a JSON string", [](const auto& text) { return "\"" + replaced(text, "\n", "\\n") + "\""; }},
    {"joined without a newline", [](const auto& text) { return replaced(text, "-\n-", "--"); }},
    {"old label", [](const auto& text) { return replaced(text, " CERTIFICATE", " X509 CERTIFICATE"); }},
};

} // namespace

TEST_CASE("a reformatted file reads as the clean one, and a bundle tells what Go makes of it") {
  const auto ca = makeCa();
  const Certificates pair{makeLeaf(ca), ca.certificate};
  for (const auto* variations : {&textVariations, &otherVariations}) {
    for (const auto& variation : *variations) {
      INFO(variation.name);
      const auto text = variation.apply(encodeBundle(pair));
      CHECK(containsPem(text));
      CHECK(valueOf(parseCertificates(text)) == pair);
      CHECK(parseBundle(text)->readByGo.size() == variation.readByGo);
      CHECK(parseBundle(text)->needsRewrite == variation.needsRewrite);
      CHECK(valueOf(PrivateKey::parse(variation.apply(ca.key.pem()))).pem() == ca.key.pem());
    }
  }
}

TEST_CASE("variations combine, and damage anywhere costs one certificate at most") {
  const auto ca = makeCa();
  const Certificates chain{makeLeaf(ca), makeLeaf(ca), ca.certificate};
  CHECK(rc::check("any variations", [&] {
    auto text = chain[0].pem() + ca.key.pem() + chain[1].pem() + chain[2].pem();
    for (const auto& variation : textVariations) {
      text = *rc::gen::arbitrary<bool>() ? variation.apply(text) : text;
    }
    RC_ASSERT(valueOf(parseCertificates(text)) == chain);
    RC_ASSERT(valueOf(PrivateKey::parse(text)).matches(ca.certificate));
  }));
  CHECK(rc::check("any insertion", [&](const std::string& noise) {
    auto text = encodeBundle(chain);
    text.insert(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())), noise);
    const auto bundle = valueOf(parseBundle(text));
    RC_ASSERT(bundle.certificates.size() >= 2U);
    RC_ASSERT_FALSE(parseBundle(encodeBundle(bundle.certificates))->needsRewrite);
  }));
  CHECK(rc::check("any changed byte", [&] {
    auto der = chain[0].der();
    der[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, der.size()))] ^= *rc::gen::nonZero<char>();
    const auto changed = Certificate::fromDer(der);
    // RC_ASSERT would evaluate both sides of an &&.
    const bool verifies = changed && changed->issuedBy(ca.certificate);
    RC_ASSERT_FALSE(verifies);
  }));
}

TEST_CASE("a key is read in every structure, under any label") {
  const Workshop shop;
  shop.run(GENERATE("openssl genrsa -out a.key 2048", "openssl ecparam -name prime256v1 -genkey -out a.key",
                    "openssl ecparam -name secp521r1 -genkey -out a.key"));
  const auto certificate = shop.certify("a", asCa);
  for (const auto* command :
       {"cat a.key", "cat a.crt a.key", "openssl pkey -in a.key -text", "openssl pkey -in a.key -traditional",
        "openssl pkey -in a.key -outform DER", "openssl pkcs8 -topk8 -nocrypt -in a.key -outform DER | base64",
        "openssl pkey -in a.key | sed 's/PRIVATE/RSA PRIVATE/'",
        "openssl pkey -in a.key -traditional | sed -E 's/(RSA|EC) PRIVATE/PRIVATE/'",
        "openssl pkcs12 -export -in a.crt -inkey a.key -passout pass: | openssl pkcs12 -nodes -passin pass:"}) {
    INFO(command);
    const auto key = PrivateKey::parse(shop.run(command));
    REQUIRE(errorOf(key) == "no error");
    CHECK(key->matches(certificate));
  }
  for (const auto* command : {"cat a.key a.crt", "openssl x509 -in a.crt -text", "openssl x509 -in a.crt -outform DER",
                              "openssl x509 -in a.crt -addtrust serverAuth", "grep -v -- ----- a.crt"}) {
    INFO(command);
    CHECK(valueOf(parseCertificates(shop.run(command))) == Certificates{certificate});
    CHECK(parseBundle(shop.run(command))->needsRewrite);
  }
}

TEST_CASE("an elliptic key is read with a compressed point, none, or its curve spelled out") {
  const Workshop shop;
  const auto certificate = shop.certify("a", asCa);
  for (const std::string option : {"-conv_form compressed", "-no_public", "-param_enc explicit"}) {
    INFO(option);
    const auto key = PrivateKey::parse(shop.run("openssl ec -in a.key " + option));
    REQUIRE(errorOf(key) == "no error");
    CHECK(key->matches(certificate));
    CHECK(key->pem() == shop.run("cat a.key"));
  }
}

TEST_CASE("what cannot be read is named, and not quoted") {
  const Workshop shop;
  shop.certify("a", asCa);
  struct Row {
    const char* command;
    const char* asCertificate;
    const char* asKey;
  };
  const auto secret = shop.run("sed -n 3p a.key").substr(0, 16);
  for (const auto& [command, asCertificate, asKey] : std::vector<Row>{
           {"echo", "is empty", "is empty"},
           {"echo 0 placeholder", "neither PEM nor DER", "neither PEM nor DER"},
           {"cat a.key", "but a private key", "no error"},
           {"cat a.crt", "no error", "but a certificate"},
           {"head -n 3 a.crt; head -n 3 a.key", "damaged certificate", "damaged private key"},
           {"sed '2s/.$/./' a.key", "no certificate", "damaged private key"},
           {"sed '2{s/A$/B/;t;s/.$/A/}' a.key", "no certificate", "damaged private key"},
           {"tr -d '\\n' < a.key | sed 's/KEY-----/KEY/'", "no certificate", "private key"},
           {"openssl pkey -in a.key -aes128 -passout pass:word", "no certificate", "encrypted"},
           {"openssl ec -in a.key -aes128 -passout pass:word", "no certificate", "encrypted"},
           {"openssl pkcs8 -topk8 -in a.key -passout pass:word -outform DER", "no certificate", "encrypted"},
           {"openssl pkcs12 -export -in a.crt -inkey a.key -passout pass:word", "PKCS#12", "PKCS#12"},
           {"openssl crl2pkcs7 -nocrl -certfile a.crt", "PKCS#7", "no private key"},
           {"openssl req -new -key a.key -subj /CN=a", "certificate request", "no private key"},
           {"openssl pkey -in a.key -pubout", "a public key", "a public key"},
           {"openssl genrsa 512", "no certificate", "RSA key of 512 bits"},
           {"openssl ecparam -name secp256k1 -genkey", "no certificate", "secp256k1"},
           {"openssl genpkey -algorithm ed448", "no certificate", "ED448"}}) {
    INFO(command);
    const auto text = shop.run(command);
    CHECK_THAT(errorOf(parseCertificates(text)), Mentions(asCertificate) && !Mentions(secret));
    CHECK_THAT(errorOf(PrivateKey::parse(text)), Mentions(asKey) && !Mentions(secret));
  }
}

TEST_CASE("placeholders hold no PEM, and only junk needs a rewrite") {
  for (const auto* text : {"", "\n", "Cg==", "changeme", "0000"}) {
    CHECK_FALSE(containsPem(text));
    CHECK(parseBundle(text)->certificates.empty());
    CHECK(parseBundle(text)->needsRewrite == !trim(text).empty());
  }
  CHECK(containsPem("-----BEGIN ANYTHING"));
}

TEST_CASE("a certificate that Go cannot parse is kept, but not counted on") {
  const auto bundle = parseBundle(Workshop().certify("a", asCa + "-set_serial -5").pem());
  CHECK(bundle->certificates.size() == 1);
  CHECK(bundle->readByGo.empty());
  CHECK_FALSE(bundle->needsRewrite);
}

TEST_CASE("files are read up to the limits and refused past them") {
  const auto full = encodeBundle(Certificates(maxCertificates, makeCa().certificate));
  CHECK(parseBundle(full)->certificates.size() == maxCertificates);
  CHECK_THAT(errorOf(parseBundle(full + full)), Mentions("limit of 1000"));
  CHECK_THAT(errorOf(PrivateKey::parse(std::string(maxFileBytes + 1, 'A'))), Mentions("limit is 2 MiB"));
}

TEST_CASE("a chain is put in order, without strangers and duplicates") {
  const Workshop shop;
  const auto root = shop.certify("root", asCa);
  const auto renewedRoot = shop.certify("root", asCa + "-days 60");
  const auto issuer = shop.certify("issuer", asCa, "root");
  const auto leaf = shop.certify("leaf", asServer, "issuer");
  const auto namesake = shop.certify("namesake", asCa + "-subj /CN=issuer -days 90");
  CHECK(orderChain({root, namesake, issuer, leaf, issuer}, leaf) == Certificates{leaf, issuer, root});
  CHECK(orderChain({root, renewedRoot}, issuer) == Certificates{issuer, renewedRoot});
  CHECK(orderChain({root, renewedRoot}, root) == Certificates{root});
  CHECK(orderChain({root}, leaf) == Certificates{leaf});
}
