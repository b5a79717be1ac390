#pragma once

#include "cli/status/inspection.hpp"

/// The decisions of `rotate`. They do no I/O.
namespace certkeeper::status {

/// Fails, with a remedy, if the controller would refuse a request of this kind.
[[nodiscard]] Result<> checkRotatable(const Inspection& inspection, rotation::Request::Kind kind);

/// The kind of request that gives a certificate what the user asks for. A self-signed certificate is its own CA, and an
/// intermediate CA is the leaf of its issuer.
[[nodiscard]] Result<rotation::Request::Kind> kindFor(const Inspection& inspection, const rotation::Request& request);

/// Both of the above: the kind of request to make, or why the controller would refuse it.
[[nodiscard]] Result<rotation::Request::Kind> acceptedKind(const Result<Inspection>& inspection,
                                                           const rotation::Request& request);

struct Progress {
  enum class State {
    /// The controller could handle the request, but has not.
    Pending,
    /// The controller has work to do. This time counts against `--timeout`.
    Working,
    /// The controller waits out a planned delay, which does not count against `--timeout`.
    Waiting,
    /// No controller can handle the request until a person acts.
    Blocked,
    Done,
  };

  State state = State::Pending;
  /// It is printed whenever it changes, so it must not hold a countdown.
  std::string text;
  /// When the planned delay ends, if that is known.
  std::optional<WallTime> until;
  /// How many certificates or holders of a shared CA are still to come. `--timeout` starts again when this falls.
  std::size_t remaining = 0;
};

/// Whether the request replaces a CA, so that the certificates that share it must follow.
[[nodiscard]] bool concernsMembers(const Inspection& inspection, const rotation::Request& request);

[[nodiscard]] Progress progressOf(const Inspection& inspection, const rotation::Request& request);

} // namespace certkeeper::status
