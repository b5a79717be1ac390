#pragma once

#include "secrets/observe.hpp"
#include "tlsprobe/handshake.hpp"

/// What the prober concludes from its handshakes. It does no I/O.
namespace certkeeper::controllers {

struct ProbeTiming {
  [[nodiscard]] static ProbeTiming of(const secrets::Spec& spec, Duration interval);

  Duration interval{};
  /// During a rotation.
  Duration fastInterval{};
  /// How long a server may take to load a new leaf.
  Duration grace{};
};

/// What a server should present.
struct ExpectedCertificate {
  pki::Certificate leaf;
  /// What its callers trust.
  pki::Certificates roots;
  /// The name that they verify.
  std::string host;
};

/// Nothing while there is no usable leaf.
[[nodiscard]] std::optional<ExpectedCertificate> expectedCertificate(const secrets::Observation& observation,
                                                                     const rotation::Plan& plan, std::string host);

struct ServerFault {
  /// In CamelCase, as the reason of an Event.
  std::string code;
  std::string message;
};

struct ProbeResult {
  enum class Verdict { Current, Loading, Stale, Untrusted };

  [[nodiscard]] bool faulty() const { return verdict >= Verdict::Stale; }

  tlsprobe::Endpoint endpoint;
  /// From the last handshake that completed; empty if none has.
  pki::Certificates chain;
  Verdict verdict = Verdict::Current;
  /// Since when it has presented this chain although another was due.
  std::optional<MonotonicTime> staleSince;
  std::optional<MonotonicTime> unreachableSince;
  /// The code of the last fault that was reported, and when.
  std::string reportedCode;
  MonotonicTime reportedAt;
};

class ProbeResults {
public:
  explicit ProbeResults(Duration grace) : grace_(grace) {}

  /// Takes in one handshake with each present server, and returns the faults that are news.
  [[nodiscard]] std::vector<ServerFault> record(const std::vector<tlsprobe::Handshake>& handshakes,
                                                const std::optional<ExpectedCertificate>& expected, WallTime time,
                                                MonotonicTime now);

  /// By the Pod's name, or by address where there is no Pod.
  [[nodiscard]] const std::map<std::string, ProbeResult>& servers() const { return servers_; }
  [[nodiscard]] std::vector<tlsprobe::Endpoint> endpoints() const;
  [[nodiscard]] std::vector<secrets::ServerView> views() const;
  [[nodiscard]] bool anyLoading() const;

private:
  Duration grace_;
  std::map<std::string, ProbeResult> servers_;
};

} // namespace certkeeper::controllers
