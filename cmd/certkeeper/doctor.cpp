#include "async/pending.hpp"
#include "base/text.hpp"
#include "cli/doctor/report.hpp"
#include "flags.hpp"

#include <cstdio>
#include <unistd.h>

namespace certkeeper::cmd {
namespace {

Result<doctor::Survey> surveyWithin(Duration timeout, kube::Config config, kube::ClientOptions clientOptions,
                                    doctor::SurveyOptions options) {
  options.apiServerIsLocal = net::isLoopback(config.server.host);
  async::Loop loop;
  const auto client = kube::connect(loop, std::move(config), std::move(clientOptions));
  if (!client) {
    return client.error();
  }
  const auto late =
      fail("doctor did not finish within {}: raise --timeout, or examine less with --namespace or KIND/NAME",
           formatDuration(timeout));
  return async::runWithin(loop, doctor::takeSurvey(loop, **client, options), timeout, {late});
}

class DoctorCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"doctor",
            "Check that the API server can call each webhook and aggregated API, whoever issued its certificate",
            R"(  # Show each problem, its effect and a command to repair it. Changes nothing, and exits 1 if calls fail
  certkeeper doctor

  # Examine one configuration, or only what calls a Service in the namespace shop
  certkeeper doctor validatingwebhookconfiguration/shop
  certkeeper doctor -n shop --severity error

  # For a script: list the webhooks whose certificates expire within a month
  certkeeper doctor --expires-within 30d -o json | jq '.findings[] | select(.code == "ExpiresSoon")')"};
  }

  FlagGroups flags() override {
    const FlagGroup own{"Diagnosis",
                        {output_.flag(),
                         {"expires-within", &expiresWithin_, "TIME",
                          "Warn if a server's certificate or its CA expires within this time (default 14d)"},
                         {"handshake-timeout", &handshakeTimeout_, "TIME",
                          "How long to wait for each server's TLS handshake (default 3s)"}}};
    // A Pod that sets CERTKEEPER_NAMESPACE for `run` must still get a diagnosis of the whole cluster.
    const FlagGroup filters{
        "Filters",
        {{.name = "namespace",
          .target = &ns_,
          .placeholder = "NAME",
          .help = "Examine only what calls a Service in this namespace (default: all, whatever the kubeconfig or "
                  "CERTKEEPER_NAMESPACE says)",
          .letter = 'n',
          .inEnvironment = false},
         {.name = "severity",
          .target = &severity_,
          .placeholder = "LEVEL",
          .help = "error shows only errors; warning shows errors and warnings (default warning)",
          .choices = "error warning"}}};
    return {filters, own, timeout_.group(), cluster_.group(false)};
  }

  std::optional<Flag> argument() override {
    return Flag{.name = "OBJECT",
                .target = &objects_,
                .help = "Examine only these objects, each as KIND/NAME. KIND is validatingwebhookconfiguration, "
                        "mutatingwebhookconfiguration, crd or apiservice"};
  }

  Exit run() override {
    FlagChecker check;
    const auto format = output_.resolve(check);
    const auto expiryWarning = check.duration("expires-within", expiresWithin_, std::chrono::days(14));
    const auto handshakeTimeout = check.duration("handshake-timeout", handshakeTimeout_, 3s);
    const auto filter = resolveFilter(check);
    const auto severity = resolveSeverity(check);
    const auto timeout = timeout_.resolve(check);
    const auto clientOptions = cluster_.clientOptions(check);
    if (!check.result()) {
      return usageError(check.result().error());
    }
    const auto config = cluster_.load();
    if (!config) {
      return failure(config.error());
    }
    const auto survey =
        surveyWithin(timeout, *config, clientOptions,
                     {.handshakeTimeout = handshakeTimeout, .expiryWarning = expiryWarning, .filter = filter});
    if (!survey) {
      return failure(survey.error());
    }
    const auto verdicts = doctor::judge(*survey, expiryWarning);
    const auto report =
        doctor::renderReport(verdicts, survey->time, format, terminal::Style::of(STDOUT_FILENO), severity);
    std::fputs(report.c_str(), stdout);
    return doctor::countFindings(verdicts, doctor::Severity::Error) == 0 ? Exit::Success : Exit::Failure;
  }

private:
  [[nodiscard]] doctor::Filter resolveFilter(FlagChecker& check) const {
    doctor::Filter filter{.ns = std::string(trim(ns_))};
    if (!ns_.empty() && !kube::isDnsLabel(filter.ns)) {
      check.require(
          fail("--namespace: {} is not a valid namespace: use lower-case letters, digits and '-'", quote(ns_)));
    }
    for (const auto& text : objects_) {
      if (const auto object = doctor::parseHookObject(text)) {
        filter.objects.push_back(*object);
      } else {
        check.require(object.error());
      }
    }
    return filter;
  }

  [[nodiscard]] doctor::Severity resolveSeverity(FlagChecker& check) const {
    const auto word = lowerCase(trim(severity_));
    if (!word.empty() && word != "error" && word != "warning") {
      check.require(fail("--severity: {} is not a severity: use error or warning", quote(severity_)));
    }
    return word == "error" ? doctor::Severity::Error : doctor::Severity::Warning;
  }

  ClusterFlags cluster_;
  TimeoutFlag timeout_;
  OutputFlag output_;
  std::string expiresWithin_;
  std::string handshakeTimeout_;
  std::string ns_;
  std::vector<std::string> objects_;
  std::string severity_;
};

} // namespace

std::unique_ptr<Command> doctorCommand() { return std::make_unique<DoctorCommand>(); }

} // namespace certkeeper::cmd
