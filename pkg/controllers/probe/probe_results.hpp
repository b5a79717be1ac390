#pragma once

#include "secrets/observe.hpp"
#include "tlsprobe/handshake.hpp"

/// Evaluates the results of the prober's handshakes. It does no I/O.
namespace certkeeper::controllers {

struct ProbeTiming {
  [[nodiscard]] static ProbeTiming of(const secrets::Spec& spec, Duration interval);

  Duration interval{};
  /// The interval during a rotation, and while a server loads a new leaf.
  Duration fastInterval{};
  /// How long a server may take to load a new leaf.
  Duration grace{};
};

struct ExpectedCertificate {
  pki::Certificate leaf;
  /// The CAs that the server's callers trust.
  pki::Certificates roots;
  /// The name that the callers verify.
  std::string host;
};

/// Returns nothing while there is no usable leaf.
[[nodiscard]] std::optional<ExpectedCertificate> expectedCertificate(const secrets::Observation& observation,
                                                                     const rotation::Plan& plan, std::string host);

struct ServerFault {
  /// The reason of its Event.
  std::string code;
  std::string message;
};

/// Limits one certificate's warnings, however many servers it has and however often they change.
class WarningBudget {
public:
  /// Returns the text to report, or nothing if the budget is spent.
  [[nodiscard]] std::optional<std::string> admit(const std::string& message, MonotonicTime now);

private:
  MonotonicTime periodEnd_;
  int left_ = 0;
};

struct ProbeResult {
  enum class Verdict { Current, Loading, Stale, Untrusted };

  [[nodiscard]] bool faulty() const { return verdict >= Verdict::Stale; }

  tlsprobe::Endpoint endpoint;
  /// The chain from the last handshake that completed. It is empty if none has.
  pki::Certificates chain;
  Verdict verdict = Verdict::Current;
  /// When the server was first seen with this chain after a newer leaf was stored.
  std::optional<MonotonicTime> staleSince;
  std::optional<MonotonicTime> unreachableSince;
  /// The code of the last fault that was reported, and when.
  std::string reportedCode;
  MonotonicTime reportedAt;
};

class ProbeResults {
public:
  explicit ProbeResults(Duration grace) : grace_(grace) {}

  /// Records one handshake for each current server, and returns the faults that have not been reported yet.
  [[nodiscard]] std::vector<ServerFault> record(const std::vector<tlsprobe::Handshake>& handshakes,
                                                const std::optional<ExpectedCertificate>& expected, WallTime time,
                                                MonotonicTime now);

  /// The key is the Pod's name, or the address if there is no Pod.
  [[nodiscard]] const std::map<std::string, ProbeResult>& servers() const { return servers_; }
  [[nodiscard]] std::vector<tlsprobe::Endpoint> endpoints() const;
  [[nodiscard]] std::vector<secrets::ServerView> views() const;
  [[nodiscard]] bool anyLoading() const;

private:
  Duration grace_;
  std::map<std::string, ProbeResult> servers_;
};

} // namespace certkeeper::controllers
