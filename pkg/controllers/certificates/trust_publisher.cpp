#include "controllers/certificates/trust_publisher.hpp"

#include "base/text.hpp"
#include "controllers/scope/queued_controller.hpp"
#include "pki/bundle.hpp"
#include "reconcile/refusal.hpp"
#include "targets/published.hpp"

namespace certkeeper::controllers {
namespace {

constexpr auto publishedType = "Published";
constexpr Duration publishingSlice = 1s;
/// A webhook that hangs in one namespace must not keep the certificate from its repairs for long.
constexpr Duration publishingTimeout = 5s;

template <class Options>
Options impatient() {
  Options options;
  options.timeout = publishingTimeout;
  return options;
}

const targets::Kind* configMaps() { return targets::kindOf(kube::resources::configMap); }
const targets::Kind* trustBundles() { return targets::kindOf(targets::clusterTrustBundles); }

/// The text is kept as it is unless a root must go. A ClusterTrustBundle cannot be empty.
std::string withoutRoots(const targets::Name& name, const Json& object, const std::set<rotation::Fingerprint>& roots) {
  auto text = name.kind->read(object).front().bundle;
  auto bundle = pki::parseBundle(text);
  const auto goes = [&roots](const pki::Certificate& ca) { return roots.contains(ca.fingerprint()); };
  if (!bundle || std::erase_if(bundle->certificates, goes) == 0 ||
      (bundle->certificates.empty() && name.kind == trustBundles())) {
    return text;
  }
  return pki::encodeBundle(bundle->certificates);
}

/// Whether the bundle has CAs that certkeeper did not issue. If the Secrets were deleted first, `roots` may lack our
/// own CAs, so those are also recognised by their subjects.
bool hasOtherCas(std::string_view text, const std::set<rotation::Fingerprint>& roots) {
  const auto bundle = pki::parseBundle(text);
  return bundle && std::ranges::any_of(bundle->certificates, [&roots](const pki::Certificate& ca) {
           return ca.owner().empty() && !roots.contains(ca.fingerprint());
         });
}

} // namespace

TrustPublisher::TrustPublisher(runtime::Manager& manager, const Scope& scope, PublishOptions options,
                               const NamespaceIndex& namespaces, TargetIndex& targets)
    : manager_(manager), scope_(scope), options_(std::move(options)), namespaces_(namespaces), targets_(targets) {}

bool TrustPublisher::allows(const std::string& certificate) const {
  return std::ranges::count(options_.from, splitKey(certificate).first) > 0;
}

bool TrustPublisher::publishes(const std::string& certificate, const api::CaPublication* publication,
                               const targets::Name& name) const {
  if (publication == nullptr || !allows(certificate)) {
    return false;
  }
  if (name.kind != configMaps()) {
    return name.kind == trustBundles() && name.name == publication->clusterTrustBundle;
  }
  // A namespace that the watch has not reported yet is assumed to match the selector.
  const auto ns = namespaces_.find(name.ns);
  return name.name == publication->configMap && (!ns || publication->namespaceSelector.matches(ns->labels));
}

std::vector<targets::Name> TrustPublisher::wanted(const std::string& certificate,
                                                  const api::CaPublication* publication) const {
  std::vector<targets::Name> names;
  if (publication == nullptr || !allows(certificate)) {
    return names;
  }
  if (!publication->clusterTrustBundle.empty() && targets_.watches(*trustBundles())) {
    names.push_back({trustBundles(), "", publication->clusterTrustBundle});
  }
  if (!publication->configMap.empty()) {
    for (auto& ns : namespaces_.select(publication->namespaceSelector)) {
      if (!scope_.excludes(ns)) {
        names.push_back({configMaps(), std::move(ns), publication->configMap});
      }
    }
  }
  return names;
}

bool TrustPublisher::isMarked(const targets::Name& name, const std::string& certificate) const {
  const auto target = targets_.find(name);
  return target && std::ranges::binary_search(target->publishers, certificate);
}

TrustPublisher::Changes TrustPublisher::changesFor(const Request& request) const {
  Changes changes;
  for (auto& name : wanted(request.certificate, request.publication)) {
    if (!request.bundle.empty() && !isMarked(name, request.certificate)) {
      changes.emplace(std::move(name), true);
    }
  }
  for (auto& name : targets_.targetsOf(request.certificate)) {
    if (isMarked(name, request.certificate) && !scope_.excludes(name.ns) &&
        !publishes(request.certificate, request.publication, name)) {
      changes.emplace(std::move(name), false);
    }
  }
  return changes;
}

Task<TrustPublisher::Progress> TrustPublisher::sync(const Request& request) {
  auto& loop = manager_.loop();
  const auto changes = changesFor(request);
  const auto until = loop.monotonic() + publishingSlice;
  auto& failures = failures_[request.certificate];
  std::erase_if(failures, [&changes](const auto& failure) { return !changes.contains(failure.first); });

  // The targets that have not failed go first, so that those that hang cannot use up every slice.
  std::vector<std::pair<targets::Name, bool>> due(changes.begin(), changes.end());
  std::erase_if(due, [&](const auto& change) {
    return failures.contains(change.first) && loop.monotonic() < failures.at(change.first).retryAt;
  });
  std::ranges::stable_partition(due, [&failures](const auto& change) { return !failures.contains(change.first); });

  Progress progress;
  for (const auto& change : due) {
    progress.outOfTime = loop.monotonic() >= until;
    if (progress.outOfTime || !manager_.leads()) {
      break;
    }
    auto write = change.second ? add(request, change.first) : remove(request, change.first);
    const auto reply = co_await std::move(write);
    if (!reply) {
      recordFailure(request.certificate, change.first,
                    reconcile::explainRefusal(change.first.ref(), reply.error(), rotation::Dialect::Resource).message);
    } else if (isMarked(change.first, request.certificate) != change.second) {
      recordFailure(request.certificate, change.first,
                    fmt::format("{} loses the labels and annotations that certkeeper sets: exempt it from the policy "
                                "or controller that changes them",
                                change.first.text()));
    } else {
      failures.erase(change.first);
      progress.wrote = true;
    }
  }
  for (const auto& [name, failure] : failures) {
    const auto wait = std::max(failure.retryAt - loop.monotonic(), QueuedController::firstRetry);
    progress.retryAfter = std::min(wait, progress.retryAfter.value_or(wait));
  }
  if (failures.empty()) {
    forget(request.certificate);
  }
  co_return progress;
}

void TrustPublisher::recordFailure(const std::string& certificate, const targets::Name& name, std::string message) {
  auto& failure = failures_[certificate][name];
  if (failure.message != message) {
    log::warning(message, {{"servingcertificate", certificate}});
  }
  failure.message = std::move(message);
  failure.retryAt = manager_.loop().monotonic() +
                    runtime::backoff(++failure.count, QueuedController::firstRetry, QueuedController::longestRetry);
}

kube::Reply<> TrustPublisher::store(const kube::ObjectRef& ref, const kube::Reply<Json>& reply) {
  if (!reply) {
    return reply.error();
  }
  targets_.put(ref, *reply);
  return {};
}

Task<kube::Reply<>> TrustPublisher::add(const Request& request, targets::Name name) {
  auto& client = manager_.client();
  const auto ref = name.ref();
  const auto options = impatient<kube::WriteOptions>();
  auto object = targets::newPublished(name, request.certificate, request.bundle);
  auto reply = co_await client.create(ref.resource, ref.ns, std::move(object), options);
  // A quota is checked before the name is, so a refusal does not prove that the object is absent.
  if (!reply && (reply.error().alreadyExists() || reply.error().forbidden())) {
    const auto readOptions = impatient<kube::CallOptions>();
    const auto existing = co_await client.get(ref, readOptions);
    if (existing) {
      auto patch = targets::publishPatch(*name.kind, *existing, request.certificate);
      reply = co_await client.patch(ref, kube::PatchType::Merge, std::move(patch), options);
    }
  }
  if (reply) {
    log::debug("published the CA", {{"servingcertificate", request.certificate}, {"target", name.text()}});
  }
  co_return store(ref, reply);
}

Task<kube::Reply<>> TrustPublisher::remove(const Request& request, targets::Name name) {
  auto& client = manager_.client();
  const auto ref = name.ref();
  const auto believed = targets_.get(name, request.certificate).version();
  const auto readOptions = impatient<kube::CallOptions>();
  auto reply = co_await client.get(ref, readOptions);
  if (reply && std::ranges::count(targets::publishersOf(*name.kind, *reply), request.certificate) > 0) {
    auto roots = request.rootsToWithdraw(name);
    // An object that has also asked for the certificate itself stays its target.
    const auto askedFor = split(stringAt(*reply, {"metadata", "annotations", targets::injectAnnotation}), ',');
    if (std::ranges::count(askedFor, request.certificate) > 0) {
      roots.clear();
    }
    const auto bundle = withoutRoots(name, *reply, roots);
    if (auto patch =
            targets::unpublishPatch(*name.kind, *reply, request.certificate, bundle, hasOtherCas(bundle, roots))) {
      const auto options = impatient<kube::WriteOptions>();
      reply = co_await client.patch(ref, kube::PatchType::Merge, std::move(*patch), options);
    } else {
      auto options = impatient<kube::RemoveOptions>();
      options.uid = kube::uidOf(*reply);
      options.resourceVersion = kube::resourceVersionOf(*reply);
      reply = co_await client.remove(ref, options);
      if (reply) {
        reply = kube::ApiError(404, "NotFound", "it has been deleted");
      }
    }
  }
  if (!reply && reply.error().notFound()) {
    targets_.putAbsent(ref, believed);
    co_return kube::Reply<>();
  }
  co_return store(ref, reply);
}

Condition TrustPublisher::notAllowed(const std::string& ns) {
  return {publishedType, false, "NotAllowed",
          fmt::format("certificates of namespace {} may not publish their CA: the operator's --publish-ca-from must "
                      "name that namespace",
                      ns)};
}

Condition TrustPublisher::condition(const std::string& certificate, const api::CaPublication& publication,
                                    const reconcile::CertificateStatus& current) const {
  if (!allows(certificate)) {
    return notAllowed(splitKey(certificate).first);
  }
  auto lacking = wanted(certificate, &publication);
  if (const auto failures = failures_.find(certificate); failures != failures_.end()) {
    const auto failed = [&failures](const targets::Name& name) { return failures->second.contains(name); };
    if (const auto first = std::ranges::find_if(lacking, failed); first != lacking.end()) {
      const auto others = std::ranges::count_if(lacking, failed) - 1;
      return {publishedType, false, "WriteFailed",
              failures->second.at(*first).message + (others > 0 ? fmt::format(" ({} more have failed)", others) : "")};
    }
  }
  const auto total = lacking.size();
  std::set<std::string_view> inSync;
  for (const auto& target : current.targets) {
    if (target.verdict.inSync) {
      inSync.insert(target.name);
    }
  }
  std::erase_if(lacking, [&inSync](const targets::Name& name) { return inSync.contains(name.text()); });
  if (!lacking.empty()) {
    return {publishedType, false, "Pending", fmt::format("{} does not hold the bundle yet", lacking.front().text())};
  }
  if (!publication.clusterTrustBundle.empty() && !options_.clusterTrustBundles) {
    return {publishedType, false, "NotAllowed", "a ClusterTrustBundle needs the operator's --cluster-trust-bundles"};
  }
  if (!publication.clusterTrustBundle.empty() && !targets_.watches(*trustBundles())) {
    return {publishedType, false, "NoClusterTrustBundles",
            "the API server has no ClusterTrustBundles: start it with --feature-gates=ClusterTrustBundle=true and "
            "--runtime-config=certificates.k8s.io/v1beta1=true, or remove spec.publishCa.clusterTrustBundle"};
  }
  return {publishedType, true, "Published", fmt::format("the bundle is in {} object{}", total, total == 1 ? "" : "s")};
}

} // namespace certkeeper::controllers
