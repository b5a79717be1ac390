#pragma once

#include "api/settings.hpp"
#include "base/time.hpp"
#include "cli/terminal/output.hpp"
#include "command.hpp"
#include "delivery/options.hpp"
#include "kube/config.hpp"
#include "runtime/manager.hpp"
#include "secrets/spec.hpp"

/// The flags that several commands share. Every error that they give names its flag.
namespace certkeeper::cmd {

/// Checks values one after another, and remembers the first that is wrong.
class FlagChecker {
public:
  template <class T>
  T take(std::string_view flag, Result<T> result) {
    if (!result) {
      require(fail("--{}: {}", flag, result.error().message));
    }
    return result ? std::move(*result) : T{};
  }
  /// For an error that names its flags itself.
  void require(const Result<>& result) { result_ = result_ ? result : result_; }
  /// More than zero.
  Duration duration(std::string_view flag, const std::string& text, Duration otherwise);
  /// At least one.
  int count(std::string_view flag, const std::string& text, int otherwise);

  [[nodiscard]] const Result<>& result() const { return result_; }

private:
  Result<> result_;
};

/// Reads `NAME` or `NAMESPACE/NAME` as a namespace, which may be empty, and a name.
[[nodiscard]] Result<std::pair<std::string, std::string>> parseNamespacedName(std::string_view text,
                                                                              std::string_view kind);

struct ClusterFlags {
  /// A command with `--namespace` of its own leaves ours out.
  [[nodiscard]] FlagGroup group(bool withNamespace = true);
  [[nodiscard]] Result<kube::Config> load() const { return kube::loadConfig(config); }
  /// Flags are judged before a configuration that could not be loaded is reported, so this does without one.
  [[nodiscard]] std::string namespaceIn(const Result<kube::Config>& loaded) const;
  [[nodiscard]] kube::ClientOptions clientOptions(FlagChecker& check, double defaultQps = 50) const;

  kube::ConfigFlags config;
  std::string ns;
  std::string qps;
  std::string burst;
};

struct CertificateFlags {
  [[nodiscard]] FlagGroup names() { return group(api::Setting::Group::Certificate, "Certificate"); }
  [[nodiscard]] FlagGroup lifetimes() {
    return group(api::Setting::Group::Rotation, "Rotation (durations such as 90d, 1h30m or 500ms)");
  }
  [[nodiscard]] FlagGroup group(api::Setting::Group group, std::string_view title);
  [[nodiscard]] secrets::Spec resolve(FlagChecker& check, const std::string& ns) const;

  api::Settings settings;
};

struct DeliveryFlags {
  [[nodiscard]] FlagGroup group();
  [[nodiscard]] delivery::Options resolve(FlagChecker& check, const std::string& ns) const;

  delivery::Options given;
  std::string fileMode;
  std::string reloadSignal;
  std::vector<std::string> restart;
};

/// Of a process that runs for ever.
struct DaemonFlags {
  [[nodiscard]] FlagGroup group();
  /// All but the client's options.
  [[nodiscard]] runtime::ManagerOptions resolve(FlagChecker& check, const std::string& ns,
                                                const std::string& defaultLease) const;
  [[nodiscard]] Duration resyncPeriod(FlagChecker& check) const { return check.duration("resync", resync, 12h); }

  std::string resync;
  std::string listen;
  bool leaderElect = false;
  std::string leaseName;
  std::string leaseNamespace;
  std::string leaseDuration;
  std::string renewDeadline;
  std::string retryPeriod;
  std::string ownerRole;
};

struct OutputFlag {
  [[nodiscard]] Flag flag();
  [[nodiscard]] terminal::OutputFormat resolve(FlagChecker& check) const;

  std::string format;
};

struct TimeoutFlag {
  [[nodiscard]] FlagGroup group();
  [[nodiscard]] Duration resolve(FlagChecker& check) const { return check.duration("timeout", timeout, 2min); }

  std::string timeout;
};

} // namespace certkeeper::cmd
