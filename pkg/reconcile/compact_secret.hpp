#pragma once

#include "base/interned.hpp"
#include "base/packed.hpp"
#include "reconcile/objects.hpp"

namespace certkeeper::reconcile {

/// A Secret as the operator caches it: all that a plan needs, in a quarter of the memory. Its private keys are
/// withheld, and certificates that several Secrets hold are stored once.
class CompactSecret {
public:
  explicit CompactSecret(StoredSecret secret);

  /// The result has the decoded state, but not its annotation, and the annotation with the settings is empty.
  [[nodiscard]] StoredSecret expand() const;
  /// The same without the certificates, which is quicker.
  [[nodiscard]] StoredSecret metadata() const;

private:
  struct Rest {
    StoredObject object;
    secrets::SecretData content;
    std::vector<std::string> ownerUids;
    secrets::StringMap requesters;
  };

  [[nodiscard]] Rest separateCertificates(StoredSecret secret);

  /// Each data key that holds only certificates, with their DER.
  std::vector<std::pair<Interned, Interned>> certificates_;
  Packed<Rest> rest_;
};

} // namespace certkeeper::reconcile
