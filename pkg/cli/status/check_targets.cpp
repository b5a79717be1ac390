#include "base/text.hpp"
#include "cli/status/checks.hpp"
#include "cli/terminal/output.hpp"
#include "pki/bundle.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

using Severity = rotation::Notice::Severity;

bool trustsLeaf(const targets::ClientConfig& config, const pki::Certificates& chain) {
  const auto bundle = pki::parseBundle(config.bundle);
  return bundle && !pki::anchorsOf(chain, bundle->readByGo).empty();
}

std::string howToInject(const CertificateConfig& config, const Caller& caller) {
  if (config.resource.empty()) {
    return "run the controller with --inject " + caller.name.text();
  }
  const auto source = config.spec.ns + '/' + config.resource;
  if (config.declarer() == Declarer::Certificate) {
    return fmt::format("run `kubectl annotate --overwrite {} {}={}`", terminal::shellWord(caller.name.text()),
                       certmanager::injectFromAnnotation, source);
  }
  if (!caller.injectFrom.empty()) {
    return fmt::format("add {} to its annotation {}", source, targets::injectAnnotation);
  }
  return fmt::format("run `kubectl annotate {} {}={}`", terminal::shellWord(caller.name.text()),
                     targets::injectAnnotation, source);
}

/// A Certificate puts its bundle in every webhook of an object, so any that shares the CA will do.
bool getsCaFromOther(const Inspection& inspection, const Caller& caller) {
  const auto isCaller = [name = caller.name.text()](const Member& member, const Holder& holder) {
    return member.declarer == Declarer::Certificate && holder.name == name;
  };
  return inspection.sharing.ca && !inspection.sharing.ca->holders(isCaller).empty();
}

void checkCaller(const Inspection& inspection, const Caller& caller, bool targetsKnown, Checks& checks) {
  const auto& [config, plan] = std::tie(inspection.config, inspection.plan);
  const auto& chain = inspection.observation.leaf.chain;
  const auto untrusting = std::ranges::find_if(
      caller.configs, [&](const targets::ClientConfig& call) { return plan.usable && !trustsLeaf(call, chain); });
  const bool fails = untrusting != caller.configs.end();
  if (!fails && (!targetsKnown || getsCaFromOther(inspection, caller))) {
    return;
  }
  // Whoever replaces a CA that is not ours may well update the caller too.
  const bool othersCa = (plan.ca && plan.ca->external) || (plan.leaf && plan.leaf->external);
  checks.add(fails ? Severity::Problem : (othersCa ? Severity::Info : Severity::Warning),
             config.resource.empty() ? "TargetNotInjected" : "TargetNotAnnotated",
             fmt::format("{} calls {} {}: {}", caller.name.text(),
                         (fails ? *untrusting : caller.configs.front()).destination.text(),
                         fails ? "and does not trust the leaf, so its calls fail if that server uses this certificate"
                               : "but is not a target of this certificate, so it will not get the next CA",
                         howToInject(config, caller)));
}

} // namespace

void checkTargets(const Inspection& inspection, Checks& checks) {
  const auto& config = inspection.config;
  const auto& spec = config.spec;
  for (const auto& name : spec.targets) {
    if (std::ranges::count(inspection.observation.facts.targets, name.text(), &rotation::Target::name) == 0) {
      checks.add(Severity::Warning, "TargetMissing",
                 fmt::format("the target {} does not exist, so it gets no CA: {}", name.text(),
                             config.resource.empty() ? "create it, or correct the controller's --inject"
                                                     : "create it again with its annotation, if it is still needed"));
    }
  }
  const bool isCertificate = config.declarer() == Declarer::Certificate;
  std::ranges::copy(config.notChecked, std::back_inserter(checks.skipped));
  if (!config.unreadable.empty()) {
    checks.add(Severity::Problem, "SettingsUnreadable",
               config.unreadable + (isCertificate ? "" : "; its current settings and its targets are unknown"));
  }
  if (!inspection.unlistedCallers.empty()) {
    checks.skipped.push_back(fmt::format("whether other webhooks or APIs call this server (cannot list {})",
                                         join(inspection.unlistedCallers)));
  }
  const bool targetsKnown =
      config.unreadable.empty() && (config.source != CertificateConfig::Source::Flags || !spec.targets.empty());
  for (const auto& caller : inspection.otherCallers) {
    checkCaller(inspection, caller, targetsKnown, checks);
  }
  // The clients of a shared CA have its bundle in their own Secrets.
  const bool needsTarget = spec.isForServers() && !spec.profile().isCa && !inspection.sharing.ca;
  if (needsTarget && targetsKnown && spec.targets.empty() && inspection.otherCallers.empty()) {
    const bool searched = inspection.unlistedCallers.empty();
    checks.add(
        searched ? Severity::Info : Severity::Warning, "NoTarget",
        fmt::format("this certificate has no target{}, so its clients must read the CA from {} in the TLS Secret. To "
                    "have the CA written to a webhook configuration, CRD, APIService or ConfigMap, {}",
                    searched ? " and the API server calls none of its names" : "", spec.keys.bundle,
                    config.resource.empty()
                        ? "run the controller with --inject KIND/NAME"
                        : fmt::format("annotate that object with {}={}/{}",
                                      isCertificate ? certmanager::injectFromAnnotation : targets::injectAnnotation,
                                      spec.ns, config.resource)));
  }
}

} // namespace certkeeper::status
