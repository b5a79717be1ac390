#pragma once

#include "delivery/courier.hpp"
#include "rotation/observe.hpp"

namespace certkeeper::runtime {
class Manager;
}

namespace certkeeper::controllers {

/// Chooses the pair that the server is to have, and hands it to the courier.
class Sidecar {
public:
  Sidecar(runtime::Manager& manager, const rotation::Spec& spec, delivery::Options options,
          delivery::Courier::OnProblem onProblem);

  void review(const rotation::Observation& observation, const rotation::Plan& plan);

  /// The end of the leaf that the server has.
  [[nodiscard]] std::optional<WallTime> deliveredUntil() const;
  /// A newer leaf waits for its CA to propagate.
  [[nodiscard]] bool withholding() const { return withholding_; }
  [[nodiscard]] delivery::Courier& courier() { return courier_; }
  [[nodiscard]] const delivery::Courier& courier() const { return courier_; }

private:
  rotation::ServingPair delivered_;
  bool wanted_;
  bool withholding_ = false;
  delivery::Courier courier_;
};

} // namespace certkeeper::controllers
