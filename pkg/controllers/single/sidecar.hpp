#pragma once

#include "delivery/deliverer.hpp"
#include "secrets/observe.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

/// Chooses the pair that the server is to have, and hands it to the courier.
class Sidecar {
public:
  Sidecar(runtime::Manager& manager, const secrets::Spec& spec, delivery::Options options,
          delivery::Deliverer::OnProblem onProblem);

  void review(const secrets::Observation& observation, const rotation::Plan& plan);

  /// The end of the leaf that the server has.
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
