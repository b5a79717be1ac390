#pragma once

#include "delivery/deliverer.hpp"
#include "secrets/observe.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

/// Chooses the certificate that the server's files should hold, and hands it to the deliverer.
class Sidecar {
public:
  Sidecar(runtime::Manager& manager, const secrets::Spec& spec, delivery::Options options,
          delivery::Deliverer::OnProblem onProblem);

  void review(const secrets::Observation& observation, const rotation::Plan& plan);

  /// When the leaf in the server's files expires.
  [[nodiscard]] std::optional<WallTime> deliveredUntil() const;
  /// A newer leaf waits for its CA to propagate.
  [[nodiscard]] bool withholding() const { return withholding_; }
  [[nodiscard]] delivery::Deliverer& deliverer() { return deliverer_; }
  [[nodiscard]] const delivery::Deliverer& deliverer() const { return deliverer_; }

private:
  secrets::ServingPair delivered_;
  bool wanted_;
  bool withholding_ = false;
  delivery::Deliverer deliverer_;
};

} // namespace certkeeper::controllers
