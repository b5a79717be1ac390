#include "reconcile/compact_state.hpp"

#include "pki/bundle.hpp"

namespace certkeeper::reconcile {

void CompactState::unpack(secrets::Spec spec, bool changed) {
  if (packed_) {
    working_ = std::make_shared<CertificateState>(packed_->unpack());
    working_->rememberedBundle_ = pki::expandBundle(bundle_.view());
    packed_.reset();
  } else if (!working_) {
    working_ = std::make_shared<CertificateState>();
  }
  if (changed) {
    working_->respecify(std::move(spec));
  } else {
    working_->spec_ = std::move(spec);
  }
}

void CompactState::pack() {
  // A write whose outcome is unknown is rare and soon settled, so such a state stays as it is.
  if (!working_ || working_->issuances_.expectsAny()) {
    return;
  }
  const auto bundle = pki::compactBundle(working_->rememberedBundle_);
  if (!bundle) {
    return;
  }
  bundle_ = *bundle;
  if (auto& spec = working_->spec_; !spec.isForServers()) {
    spec.dnsNames.clear();
    spec.ips.clear();
  }
  packed_.emplace(std::move(*std::exchange(working_, nullptr)));
}

void CompactState::reset() {
  working_.reset();
  packed_.reset();
  bundle_ = {};
}

std::shared_ptr<const CertificateState> CompactState::peek() const {
  return packed_ ? std::make_shared<const CertificateState>(packed_->unpack()) : working_;
}

} // namespace certkeeper::reconcile
