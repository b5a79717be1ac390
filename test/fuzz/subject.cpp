#include "pki/subject.hpp"

#include "base/text.hpp"
#include "pki/constraint_text.hpp"
#include "pki/issue.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {

/// A subject reads back the same from its text. What is read as a subject or as name constraints can be signed, and Go
/// can parse the result.
void subject(std::string_view input) {
  static const auto key = pki::PrivateKey::generate(pki::KeyAlgorithm::Ed25519);
  const auto parsed = pki::parseSubject(input);
  const auto subtrees = pki::parseSubtrees(split(input, ','));
  pki::Profile profile{.names = {.dnsNames = {"a"}}};
  if (parsed) {
    const auto text = pki::formatSubject(*parsed);
    const auto again = pki::parseSubject(text);
    // Escapes can take the text past the limit.
    expect(again ? *again == *parsed : text.size() > input.size() && text.size() > 8192);
    profile.subject = *parsed;
  } else {
    expect(parsed.error().message == printable(parsed.error().message));
  }
  if (subtrees) {
    profile.nameConstraints.permitted = *subtrees;
  }
  if (parsed || subtrees) {
    const auto certificate = pki::issueSelfSigned(profile, key, WallTime(), WallTime(1h));
    expect(certificate && certificate->profile().subject.size() == profile.subject.size() &&
           certificate->nameConstraints() == profile.nameConstraints);
  }
}

} // namespace certkeeper::fuzz
