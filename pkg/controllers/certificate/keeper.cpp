#include "controllers/certificate/keeper.hpp"

#include "controllers/certificate/pass.hpp"

namespace certkeeper::controllers {

Task<runtime::Outcome> Keeper::reconcile(runtime::Manager& manager, Host& host) {
  Pass pass(*this, manager, host);
  co_return co_await pass.run();
}

void Keeper::respecify(rotation::Settings settings, rotation::Spec spec) {
  memory_.specMet = false;
  memory_.layoutMet = false;
  if (spec.caSecret != spec_.caSecret) {
    memory_.externalSigner = false;
  }
  if (spec.tlsSecret != spec_.tlsSecret) {
    memory_.usersLeaf = false;
  }
  settings_ = rotation::encodeSettings(std::move(settings), spec);
  spec_ = std::move(spec);
  gates_.clear();
}

void Keeper::scrape(metrics::Scrape& scrape) const {
  if (standing_) {
    scrapeCertificate(scrape, spec_, *standing_, renewals_);
  }
}

} // namespace certkeeper::controllers
