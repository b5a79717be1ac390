#include "async/pending.hpp"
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
  const auto late = fail("the cluster was not examined within {}; raise --timeout", formatDuration(timeout));
  return async::runWithin(loop, doctor::takeSurvey(loop, **client, options), timeout, {late});
}

class DoctorCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"doctor", "Diagnose every webhook and aggregated API of a cluster, whoever issued its certificate",
            R"(  # What is wrong, what it blocks, and the command that repairs it; exits 1 if calls fail
  certkeeper doctor

  # For a script: the hooks whose certificates end within a month
  certkeeper doctor --expires-within 30d -o json | jq '.findings[] | select(.code == "ExpiresSoon")')"};
  }

  FlagGroups flags() override {
    const FlagGroup own{
        "Diagnosis",
        {output_.flag(),
         {"expires-within", &expiresWithin_, "TIME", "Warn of a chain that ends sooner than this (default 14d)"},
         {"handshake-timeout", &handshakeTimeout_, "TIME", "For each server (default 3s)"}}};
    return {own, timeout_.group(), cluster_.group(false)};
  }

  Exit run() override {
    FlagChecker check;
    const auto format = output_.resolve(check);
    const auto expiryWarning = check.duration("expires-within", expiresWithin_, std::chrono::days(14));
    const auto handshakeTimeout = check.duration("handshake-timeout", handshakeTimeout_, 3s);
    const auto timeout = timeout_.resolve(check);
    const auto clientOptions = cluster_.clientOptions(check);
    if (!check.result()) {
      return usageError(check.result().error());
    }
    const auto config = cluster_.load();
    if (!config) {
      return failure(config.error());
    }
    const auto survey = surveyWithin(timeout, *config, clientOptions,
                                     {.handshakeTimeout = handshakeTimeout, .expiryWarning = expiryWarning});
    if (!survey) {
      return failure(survey.error());
    }
    const auto verdicts = doctor::judge(*survey, expiryWarning);
    const auto report = doctor::renderReport(verdicts, survey->time, format, terminal::Style::of(STDOUT_FILENO));
    std::fputs(report.c_str(), stdout);
    return doctor::countFindings(verdicts, doctor::Severity::Error) == 0 ? Exit::Success : Exit::Failure;
  }

private:
  ClusterFlags cluster_;
  TimeoutFlag timeout_;
  OutputFlag output_;
  std::string expiresWithin_;
  std::string handshakeTimeout_;
};

} // namespace

std::unique_ptr<Command> doctorCommand() { return std::make_unique<DoctorCommand>(); }

} // namespace certkeeper::cmd
