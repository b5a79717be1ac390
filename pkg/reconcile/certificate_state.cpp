#include "reconcile/certificate_state.hpp"

#include "reconcile/reconciler.hpp"

namespace certkeeper::reconcile {

Task<runtime::Outcome> CertificateState::reconcile(Context context) {
  Reconciler reconciler(*this, context);
  co_return co_await reconciler.run();
}

void CertificateState::respecify(secrets::Spec spec) {
  memory_.sawLeafMatchingSpec = false;
  memory_.sawOwnLayout = false;
  memory_.appliedCaSettings = memory_.appliedTlsSettings = false;
  if (spec.caKey() != spec_.caKey()) {
    memory_.externalSigner = false;
  }
  if (spec.tlsSecret != spec_.tlsSecret) {
    memory_.usersLeaf = false;
  }
  spec_ = std::move(spec);
  unstored_.reset();
  backoffs_.clear();
}

void CertificateState::scrape(metrics::Scrape& scrape) const {
  if (status_) {
    scrapeCertificate(scrape, spec_, *status_, renewals_);
  }
}

} // namespace certkeeper::reconcile
