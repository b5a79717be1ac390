#include "cli/status/member_finder.hpp"

#include "api/serving_certificate.hpp"
#include "async/concurrently.hpp"
#include "base/text.hpp"
#include "cli/status/stand_in.hpp"

#include <algorithm>

namespace certkeeper::status {
namespace {

constexpr std::size_t concurrentMembers = 8;
constexpr int longestCaChain = 16;
/// A Secret without our label is in no list of ours, so each costs a request.
constexpr std::size_t maxUnlistedSecrets = 16;
/// If Secrets cannot be listed in the whole cluster, so many of the namespaces that a CA is shared with are tried.
constexpr std::size_t maxNamedNamespaces = 50;

std::string keyOfSecret(const std::string& ns, const std::string& name) { return ns + '/' + name; }

std::string annotationOn(const Json& object, std::string_view key) {
  return stringAt(object, {"metadata", "annotations", key});
}

/// The other namespaces that a CA Secret may sign for.
struct Reach {
  bool beyondOwnNamespace = false;
  /// The names and patterns that its owner gave.
  std::vector<std::string> namespaces;
};

Task<Reach> reachOf(Reader& reader, kube::ObjectRef caSecret) {
  const auto secret = co_await reader.get(caSecret);
  if (!secret) {
    co_return Reach();
  }
  Reach reach{.namespaces = split(annotationOn(*secret, secrets::shareWithAnnotation), ',')};
  reach.beyondOwnNamespace =
      !reach.namespaces.empty() || !annotationOn(*secret, secrets::shareSelectorAnnotation).empty();
  if (const auto resource = annotationOn(*secret, secrets::certificateAnnotation); kube::isDnsSubdomain(resource)) {
    const kube::ObjectRef ref(api::servingCertificates, caSecret.ns, resource);
    const auto owner = co_await reader.get(ref);
    reach.beyondOwnNamespace |= !owner || !at(*owner, {"spec", "shareCa"}).is_null();
    if (owner) {
      std::ranges::move(stringsAt(*owner, {"spec", "shareCa", "namespaces"}), std::back_inserter(reach.namespaces));
    }
  }
  co_return reach;
}

Query queryFor(const Member& member, Query query) {
  query.ns = member.ns;
  query.given.tlsSecret = member.tlsSecret;
  query.resource = member.declarer == Declarer::ServingCertificate ? member.resource : "";
  return query;
}

/// Leaves `config` empty, and says why in `member`, if certkeeper does not keep that certificate or cannot tell.
Task<> findMember(Reader& reader, const Query& common, Member& member, std::optional<CertificateConfig>& config) {
  auto query = queryFor(member, common);
  auto found = co_await findCertificate(reader, std::move(query));
  if (!found) {
    member.problem = found.error().message;
  } else if (!found->notKept.empty()) {
    member.state = Member::State::NotKept;
    member.problem = found->notKept;
  } else if (member.declarer == Declarer::ServingCertificate && found->resource.empty()) {
    member.state = Member::State::NotKept;
    member.problem = member.text() + " was deleted, or now names another Secret";
  } else {
    config = std::move(*found);
  }
}

} // namespace

MemberFinder::MemberFinder(async::Loop& loop, Reader& reader, const Query& common)
    : loop_(loop), reader_(reader), common_(common.common()) {}

void MemberFinder::noteSecret(const Json& secret) {
  const auto ns = kube::namespaceOf(secret);
  const auto key = keyOfSecret(ns, kube::nameOf(secret));
  const auto state = secrets::decodeState(annotationOn(secret, secrets::stateAnnotation));
  if (state && kube::isDnsSubdomain(state->tlsSecret)) {
    owners_[key] = keyOfSecret(ns, state->tlsSecret);
    candidates_.try_emplace(owners_[key], Candidate{.caSecret = key});
  } else if (const auto ca = caSecretOf(secret)) {
    Candidate candidate{.caSecret = keyOfSecret(ca->ns, ca->name), .hasSecret = true};
    if (auto resource = annotationOn(secret, secrets::certificateAnnotation); kube::isDnsSubdomain(resource)) {
      candidate.declarer = Declarer::ServingCertificate;
      candidate.resource = std::move(resource);
    } else if (auto certificate = certificateNameOn(secret); !certificate.empty()) {
      candidate.declarer = Declarer::Certificate;
      candidate.resource = std::move(certificate);
    }
    candidates_[key] = std::move(candidate);
  }
}

void MemberFinder::noteResource(const Json& servingCertificate) {
  const auto ns = kube::namespaceOf(servingCertificate);
  const auto settings = declaredSettings(servingCertificate);
  // Anybody can name another namespace's CA. Only a Secret shows that it was granted.
  if (!settings.caNamespace.empty() || !kube::isDnsSubdomain(settings.tlsSecret)) {
    return;
  }
  auto& candidate = candidates_[keyOfSecret(ns, settings.tlsSecret)];
  if (candidate.resource.empty() || candidate.resource == kube::nameOf(servingCertificate)) {
    candidate = {keyOfSecret(ns, settings.caSecret), Declarer::ServingCertificate, kube::nameOf(servingCertificate),
                 candidate.hasSecret};
  }
}

std::string MemberFinder::topOf(std::string caSecret) const {
  for (int depth = 0; depth < longestCaChain; ++depth) {
    const auto signedBy = candidates_.find(caSecret);
    if (signedBy == candidates_.end()) {
      break;
    }
    caSecret = signedBy->second.caSecret;
  }
  return caSecret;
}

Task<bool> MemberFinder::index(std::string ns) {
  if (const auto all = indexed_.find(""); all != indexed_.end() && all->second) {
    co_return true;
  }
  if (const auto tried = indexed_.find(ns); tried != indexed_.end()) {
    co_return tried->second;
  }
  const Reader::Visitor onSecret = std::bind_front(&MemberFinder::noteSecret, this);
  const Reader::Visitor onResource = std::bind_front(&MemberFinder::noteResource, this);
  const bool listed = co_await reader_.visitManagedSecrets(ns, onSecret);
  if (listed) {
    // Without this list, only those that have no Secret yet are missed.
    co_await reader_.visit(api::servingCertificates, ns, onResource);
    groups_.clear();
    for (const auto& [key, candidate] : candidates_) {
      groups_[topOf(candidate.caSecret)].push_back(key);
    }
  }
  co_return indexed_[ns] = listed;
}

Task<std::vector<std::string>> MemberFinder::indexUsersOf(kube::ObjectRef caSecret, std::string ns,
                                                          bool throughIssuer) {
  auto reach = co_await reachOf(reader_, caSecret);
  reach.beyondOwnNamespace |= caSecret.ns != ns || throughIssuer;
  std::vector<std::string> notChecked;
  if (reach.beyondOwnNamespace) {
    const bool listed = co_await index(std::string());
    if (listed) {
      co_return notChecked;
    }
    notChecked.emplace_back(
        "certificates of other namespaces that share its CA (cannot list secrets in all namespaces)");
  }
  std::erase_if(reach.namespaces, std::not_fn(kube::isDnsLabel));
  reach.namespaces.resize(std::min(reach.namespaces.size(), maxNamedNamespaces));
  reach.namespaces.push_back(caSecret.ns);
  for (const auto& other : reach.namespaces) {
    co_await index(other);
  }
  const bool listed = co_await index(ns);
  if (!listed) {
    notChecked.assign(1, "other certificates that share its CA (cannot list secrets)");
  }
  co_return notChecked;
}

Task<> MemberFinder::prefetchDeclarations(const std::vector<Member>& members) {
  std::set<kube::ObjectRef> refs;
  for (const auto& member : members) {
    refs.emplace(kube::resources::secret, member.ns, member.tlsSecret);
    if (member.declarer == Declarer::ServingCertificate) {
      refs.emplace(api::servingCertificates, member.ns, member.resource);
    } else if (member.declarer == Declarer::Certificate) {
      refs.emplace(certmanager::certificates, member.ns, member.resource);
    }
  }
  co_await reader_.prefetch(refs);
  std::erase_if(refs, [](const kube::ObjectRef& ref) { return ref.resource != certmanager::certificates; });
  std::vector<Json> certificates;
  for (const auto& ref : refs) {
    auto certificate = co_await reader_.get(ref);
    if (certificate && !certificate->is_null()) {
      certificates.push_back(std::move(*certificate));
    }
  }
  co_await prefetchIssuers(reader_, common_.standIn, certificates);
}

Task<SharedCa> MemberFinder::inspectMembers(std::string top, std::vector<Member> members) {
  std::vector<Member> others;
  std::size_t unlisted = 0;
  std::erase_if(members, [&](const Member& member) {
    const bool skipped = member.state == Member::State::NoLeaf && ++unlisted > maxUnlistedSecrets;
    if (skipped) {
      others.emplace_back(member).problem = "certkeeper has not issued it yet, so its targets were not read";
    }
    return skipped;
  });
  co_await prefetchDeclarations(members);
  std::vector<std::optional<CertificateConfig>> configs(members.size());
  const async::IndexedWork findOne = [&](std::size_t at) {
    return findMember(reader_, common_, members[at], configs[at]);
  };
  co_await async::concurrently(loop_, members.size(), concurrentMembers, findOne);

  std::set<kube::ObjectRef> refs;
  for (const auto& config : configs) {
    for (const auto& target : config ? config->spec.targets : std::vector<targets::Name>()) {
      refs.insert(target.ref());
    }
  }
  co_await reader_.prefetch(std::move(refs));
  std::vector<Inspection> inspected;
  for (std::size_t at = 0; at < members.size(); ++at) {
    if (!configs[at]) {
      others.push_back(std::move(members[at]));
      continue;
    }
    auto inspection = co_await inspectAsMember(loop_, reader_, *configs[at]);
    if (!inspection) {
      others.emplace_back(std::move(members[at])).problem = inspection.error().message;
    } else if (inspection->managesLeaf() && topOf(inspection->config.spec.caKey()) == top) {
      inspected.push_back(std::move(*inspection));
    }
  }
  co_return describeSharedCa(std::move(top), inspected, std::move(others));
}

Task<Sharing> MemberFinder::find(kube::ObjectRef caSecret, std::string ns, bool throughIssuer) {
  Sharing sharing;
  sharing.notChecked = co_await indexUsersOf(caSecret, ns, throughIssuer);
  const auto top = topOf(keyOfSecret(caSecret.ns, caSecret.name));
  if (const auto group = groups_.find(top);
      !found_.contains(top) && group != groups_.end() && group->second.size() > 1) {
    std::vector<Member> members;
    for (const auto& key : group->second) {
      const auto& candidate = candidates_.at(key);
      const auto slash = key.find('/');
      members.push_back({.ns = key.substr(0, slash),
                         .tlsSecret = key.substr(slash + 1),
                         .declarer = candidate.declarer,
                         .resource = candidate.resource,
                         .owner = key == top || (owners_.contains(top) && owners_.at(top) == key),
                         .state = candidate.hasSecret ? Member::State::Unknown : Member::State::NoLeaf,
                         .bundle = {.name = "secret " + key}});
    }
    auto shared = co_await inspectMembers(top, std::move(members));
    found_[top] = shared.members.size() > 1 ? std::make_shared<const SharedCa>(std::move(shared)) : nullptr;
  }
  sharing.ca = found_.contains(top) ? found_.at(top) : nullptr;
  co_return sharing;
}

} // namespace certkeeper::status
