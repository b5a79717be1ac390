#include "cli/status/listing.hpp"

#include "api/serving_certificate.hpp"
#include "async/concurrently.hpp"
#include "base/text.hpp"
#include "cli/status/member_finder.hpp"
#include "cli/status/stand_in.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

constexpr std::size_t concurrentInspections = 8;

/// A certificate on its way into the listing.
struct Claim {
  ListItem item;
  /// Its Secret is another resource's, so it is looked up by its own name.
  bool rival = false;
  /// False if it is cert-manager's business.
  bool ours = true;
  /// False if there is nothing to inspect.
  bool inspectable = true;
  Result<CertificateConfig> config = Error();
  /// The Secret through which it was found, in the reader's cache. That is its CA Secret if it has no TLS Secret.
  const Json* secret = nullptr;
};

ListItem itemOf(ObjectKind kind, const Json& object, std::string tlsSecret) {
  return {kube::namespaceOf(object), std::move(tlsSecret), {kind, kube::nameOf(object)}, kube::labelsOf(object)};
}

bool isFromServingCertificate(const Claim& claim) {
  return claim.secret != nullptr &&
         !stringAt(*claim.secret, {"metadata", "annotations", secrets::certificateAnnotation}).empty();
}

bool isFromService(const Claim& claim) { return claim.item.object.kind == ObjectKind::Service; }

bool isFromCertificate(const Claim& claim) {
  return claim.secret != nullptr && claim.item.resource.is_null() && !certificateNameOn(*claim.secret).empty();
}

class Lister {
public:
  Lister(async::Loop& loop, kube::Client& client, Query query)
      : loop_(loop), reader_(client, loop.now()), query_(std::move(query)) {}

  Task<Result<Listing>> list(ItemFilter wanted) {
    auto step = co_await addSecrets();
    if (step) {
      step = co_await addServingCertificates();
    }
    if (step) {
      step = co_await addServices();
    }
    if (step) {
      step = co_await addCertificates();
    }
    if (!step) {
      co_return step.error();
    }
    if (!listing_.secretsDenial.empty() && claims_.empty()) {
      co_return fail("cannot list Secrets, and found no ServingCertificate or Certificate to show instead: {}",
                     listing_.secretsDenial);
    }
    select(wanted);
    if (listing_.secretsDenial.empty()) {
      co_await findConfigs();
      co_await inspectConfigs();
    } else {
      co_await judgeWithoutSecrets();
    }
    co_return finish();
  }

private:
  void add(Claim claim) {
    if (!claim.rival) {
      bySecret_[claim.item.key()] = claims_.size();
    }
    claims_.push_back(std::move(claim));
  }

  /// The claim that has the same Secret, or null.
  Claim* claimOn(const ListItem& item) {
    const auto found = bySecret_.find(item.key());
    return found == bySecret_.end() ? nullptr : &claims_[found->second];
  }

  [[nodiscard]] const Json& secretOf(const ListItem& item) const {
    static const Json none;
    const auto found = secrets_.find(item.key());
    return found == secrets_.end() ? none : *found->second;
  }

  /// Notes that the labels of the certificates that `declares` picks are on a resource that may not be listed.
  void hideLabels(const char* resource, const std::function<bool(const Claim&)>& declares) {
    for (auto& claim : claims_) {
      if (declares(claim)) {
        claim.item.labelsHiddenIn = resource;
      }
    }
  }

  void select(const ItemFilter& wanted) {
    std::vector<std::string> names;
    std::set<std::string> hidden;
    std::erase_if(claims_, [&](const Claim& claim) {
      const auto answer = wanted(claim.item);
      if (!answer.has_value()) {
        names.push_back(claim.item.text());
        hidden.insert(claim.item.labelsHiddenIn);
      }
      return !answer.value_or(false);
    });
    if (!names.empty()) {
      const std::vector<std::string> resources(hidden.begin(), hidden.end());
      listing_.undecided = fmt::format("whether the selector matches {} (cannot list {} to read the labels)",
                                       firstFew(names), join(resources));
      listing_.notChecked.push_back(listing_.undecided);
    }
  }

  Task<Result<>> addSecrets() {
    const auto listed = co_await reader_.managedSecrets(query_.ns);
    if (!listed && !listed.error().forbidden()) {
      co_return fail("cannot list Secrets: {}", listed.error().message);
    }
    if (!listed) {
      listing_.secretsDenial = listed.error().message;
      listing_.notChecked.emplace_back(
          "the certificates themselves, and any that `run` or `ensure` manages (cannot list "
          "secrets, so this shows what each resource's status says)");
      co_return Result<>();
    }
    for (const auto& secret : **listed) {
      auto item = itemOf(ObjectKind::Secret, secret, tlsSecretOf(secret));
      const bool isTls = std::exchange(item.object.name, item.tlsSecret) == item.tlsSecret;
      if (isTls) {
        secrets_[item.key()] = &secret;
      }
      if (auto* known = claimOn(item); known == nullptr) {
        add({.item = std::move(item), .secret = &secret});
      } else if (isTls) {
        known->item = std::move(item);
        known->secret = &secret;
      }
    }
    co_return Result<>();
  }

  Task<Result<>> addServingCertificates() {
    const auto listed = co_await reader_.all(api::servingCertificates, query_.ns);
    if (!listed && !listed.error().forbidden()) {
      co_return fail("cannot list ServingCertificates: {}", listed.error().message);
    }
    if (!listed) {
      listing_.notChecked.emplace_back(
          "the labels of ServingCertificates, and those that have no Secret yet (cannot list servingcertificates)");
      hideLabels("servingcertificates", isFromServingCertificate);
      co_return Result<>();
    }
    knowsServingCertificates_ = true;
    for (const auto& resource : **listed) {
      auto item = itemOf(isForService(resource) ? ObjectKind::Service : ObjectKind::ServingCertificate, resource,
                         declaredSettings(resource).tlsSecret);
      item.resource = resource;
      auto* known = claimOn(item);
      const auto marked = stringAt(secretOf(item), {"metadata", "annotations", secrets::certificateAnnotation});
      if (known != nullptr && (known->item.resource.is_null() || marked == item.object.name)) {
        std::swap(known->item, item);
      }
      if (!item.resource.is_null()) {
        add({.item = std::move(item), .rival = known != nullptr});
      }
    }
    co_return Result<>();
  }

  /// Gives the certificate of a Service that Service's labels, and adds those that the operator has yet to declare.
  Task<Result<>> addServices() {
    if (!knowsServingCertificates_) {
      co_return Result<>();
    }
    std::map<std::string, ListItem> annotated;
    const Reader::Visitor note = [&annotated](const Json& service) {
      if (auto secret = stringAt(service, {"metadata", "annotations", api::tlsSecretAnnotation}); !secret.empty()) {
        const auto item = itemOf(ObjectKind::Service, service, shorten(secret, 253));
        annotated[item.text()] = item;
      }
    };
    const auto listed = co_await reader_.visitServices(query_.ns, note);
    if (!listed && !listed.error().forbidden()) {
      co_return fail("cannot list Services: {}", listed.error().message);
    }
    if (!listed) {
      listing_.notChecked.emplace_back(
          "the labels of Services, and those that have no ServingCertificate yet (cannot list services)");
      hideLabels("services", isFromService);
    }
    for (auto& claim : claims_) {
      if (const auto service = annotated.extract(claim.item.text())) {
        service.mapped().labels.merge(claim.item.labels);
        claim.item.labels = std::move(service.mapped().labels);
      }
    }
    for (auto& [text, item] : annotated) {
      item.inspection =
          fail("{} has the annotation {}, but no ServingCertificate was created for it: check that the "
               "operator runs with the controller `services` and watches this namespace, and read the Service's Events",
               text, api::tlsSecretAnnotation);
      add({.item = std::move(item), .rival = true, .inspectable = false});
    }
    co_return Result<>();
  }

  Task<Result<>> addCertificates() {
    const auto listed = co_await reader_.all(certmanager::certificates, query_.ns);
    if (!listed && !listed.error().forbidden()) {
      co_return fail("cannot list Certificates: {}", listed.error().message);
    }
    if (!listed) {
      listing_.notChecked.emplace_back(
          "the labels of Certificates, and those that have no Secret yet (cannot list certificates.cert-manager.io)");
      hideLabels("certificates.cert-manager.io", isFromCertificate);
      co_return Result<>();
    }
    if ((*listed)->empty()) {
      co_return Result<>();
    }
    const auto lease = co_await findCertManagerLease(reader_, query_.standIn);
    const bool standsDown = lease && !lease->empty();
    for (const auto& certificate : **listed) {
      auto item = itemOf(ObjectKind::Certificate, certificate, stringAt(certificate, {"spec", "secretName"}));
      item.resource = certificate;
      auto* known = claimOn(item);
      const auto marked = certificateNameOn(secretOf(item));
      if (known != nullptr && known->item.resource.is_null() && marked == item.object.name) {
        known->item = std::move(item);
      } else if (known == nullptr || !known->item.resource.is_null() || !marked.empty()) {
        // The Secret is not one that `run` has taken over.
        const bool ours = !standsDown && kube::isDnsSubdomain(item.tlsSecret);
        add({.item = std::move(item), .rival = known != nullptr, .ours = ours, .inspectable = ours});
      }
    }
    co_await prefetchIssuers(reader_, query_.standIn, **listed);
    co_return Result<>();
  }

  Task<> findConfig(Claim& claim) {
    if (!claim.inspectable) {
      co_return;
    }
    auto& item = claim.item;
    auto query = query_.common();
    query.ns = item.ns;
    if (claim.rival) {
      query.name = item.object.name;
      query.kind = item.object.kind;
    } else {
      query.given.tlsSecret = item.tlsSecret;
      (item.object.kind == ObjectKind::Certificate ? query.certificate : query.resource) = kube::nameOf(item.resource);
    }
    claim.config = co_await findCertificate(reader_, query);
    const auto& config = claim.config;
    // A ServingCertificate that its CA refuses is still ours to report.
    claim.ours = !config || config->notKept.empty() || config->source == CertificateConfig::Source::Resource;
    if (config && item.resource.is_null() && !config->resource.empty()) {
      const bool isCertificate = config->declarer() == Declarer::Certificate;
      item.object = {isCertificate ? ObjectKind::Certificate : ObjectKind::ServingCertificate, config->resource};
    }
  }

  Task<> findConfigs() {
    std::set<kube::ObjectRef> refs;
    for (const auto& claim : claims_) {
      if (claim.inspectable) {
        refs.emplace(kube::resources::secret, claim.item.ns, claim.item.tlsSecret);
      }
    }
    co_await reader_.prefetchAnySecrets(refs);
    const async::IndexedWork work = [this](std::size_t index) { return findConfig(claims_[index]); };
    co_await async::concurrently(loop_, claims_.size(), concurrentInspections, work);
  }

  /// Fills the reader's caches, or each inspection would make requests of its own.
  Task<> prefetchObjects() {
    std::set<kube::ObjectRef> caSecrets;
    std::set<kube::ObjectRef> others;
    bool hasOperator = false;
    for (const auto& claim : claims_) {
      if (!claim.config || !claim.config->notKept.empty()) {
        continue;
      }
      const auto& spec = claim.config->spec;
      caSecrets.insert(reconcile::caSecretRef(spec));
      for (const auto& target : spec.targets) {
        others.insert(target.ref());
      }
      if (claim.config->resource.empty()) {
        others.insert(leaseOf(query_.lease, spec));
      } else {
        hasOperator = true;
      }
    }
    if (!caSecrets.empty()) {
      co_await reader_.callers();
    }
    if (hasOperator) {
      co_await reader_.operatorLeases();
    }
    co_await reader_.prefetchAnySecrets(caSecrets);
    co_await reader_.prefetch(others);
  }

  Task<> inspectConfig(Claim& claim) {
    if (claim.inspectable) {
      claim.item.inspection = co_await inspectFound(loop_, reader_, query_, std::move(claim.config), true);
    }
  }

  Task<> inspectConfigs() {
    co_await prefetchObjects();
    const async::IndexedWork work = [this](std::size_t index) { return inspectConfig(claims_[index]); };
    co_await async::concurrently(loop_, claims_.size(), concurrentInspections, work);
    MemberFinder finder(loop_, reader_, query_);
    co_await finder.index(query_.ns);
    for (auto& claim : claims_) {
      if (claim.item.inspection) {
        co_await addMembers(reader_, finder, *claim.item.inspection);
      }
    }
  }

  /// Leaves out the Certificates whose issuers show that they are not ours.
  Task<> judgeWithoutSecrets() {
    const Json noSecret;
    bool listsCertificate = false;
    for (auto& claim : claims_) {
      if (claim.inspectable && claim.item.object.kind == ObjectKind::Certificate) {
        const auto config = co_await describeCertificate(reader_, query_.standIn, claim.item.resource, noSecret);
        claim.ours = !config || config->notKept.empty();
        listsCertificate |= claim.ours;
      }
    }
    if (listsCertificate) {
      listing_.notChecked.emplace_back("whether certkeeper or cert-manager issued each Certificate");
    }
  }

  Listing finish() {
    if (const auto others = std::erase_if(claims_, std::not_fn(&Claim::ours)); others > 0) {
      listing_.notChecked.push_back(
          fmt::format("{} of cert-manager's Certificates or their Secrets, which certkeeper does not manage", others));
    }
    std::vector<Claim*> sorted;
    std::ranges::transform(claims_, std::back_inserter(sorted), [](Claim& claim) { return &claim; });
    std::ranges::stable_sort(sorted, {},
                             [](const Claim* claim) { return std::tie(claim->item.ns, claim->item.tlsSecret); });
    listing_.items.reserve(sorted.size());
    for (auto* claim : sorted) {
      listing_.items.push_back(std::move(claim->item));
    }
    listing_.time = loop_.now();
    return std::move(listing_);
  }

  async::Loop& loop_;
  Reader reader_;
  Query query_;
  Listing listing_;
  std::vector<Claim> claims_;
  /// By `ListItem::key`: indexes into `claims_` until that is filtered, and the TLS Secrets in the reader's cache.
  std::map<std::string, std::size_t> bySecret_;
  std::map<std::string, const Json*> secrets_;
  bool knowsServingCertificates_ = false;
};

} // namespace

ItemFilter withLabels(kube::LabelSelector selector) {
  return [selector = std::move(selector)](const ListItem& item) {
    const bool decidable = item.labelsHiddenIn.empty() || selector.requirements.empty();
    return decidable ? std::optional(selector.matches(item.labels)) : std::nullopt;
  };
}

std::string describeScope(const std::string& ns) { return ns.empty() ? "the cluster" : "namespace " + ns; }

Task<Result<Listing>> inspectAll(async::Loop& loop, kube::Client& client, Query query, ItemFilter wanted) {
  Lister lister(loop, client, std::move(query));
  auto listing = co_await lister.list(std::move(wanted));
  co_return listing;
}

} // namespace certkeeper::status
