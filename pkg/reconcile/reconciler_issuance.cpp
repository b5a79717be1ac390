// Works out what caused the plan's step to issue a certificate.

#include "base/text.hpp"
#include "reconcile/reconciler.hpp"

#include <algorithm>

namespace certkeeper::reconcile {

bool Reconciler::causesStep(rotation::Request::Kind kind, const std::string& id) const {
  const auto& facts = observation_.facts;
  // The planner ignores a request that has a mistake, or is on the Secret of another certificate's CA.
  if (std::ranges::count(facts.requests, id, &rotation::Request::id) == 0) {
    return false;
  }
  const bool forCa = kind == rotation::Request::Kind::Ca;
  const auto* tls = std::get_if<rotation::WriteTls>(&*plan_.step);
  const auto& honoured = plan_.memory.history.requests;
  const auto when = honoured.find(id);
  if (when == honoured.end()) {
    return spec_.selfSigned || forCa == (tls == nullptr);
  }
  // A request for a new CA also causes the first leaf from that CA.
  if (!forCa || tls == nullptr || tls->reason != rotation::Reason::SignerChanged) {
    return false;
  }
  const auto* signer = tls->history.find(tls->leaf->signer.root.id);
  return signer != nullptr && signer->addedAt == when->second;
}

std::vector<IssuanceRequest> Reconciler::requestsBehindStep() const {
  using Kind = rotation::Request::Kind;
  std::vector<IssuanceRequest> requests;
  const auto collect = [&](const std::string& object, const secrets::StringMap& annotations,
                           const secrets::StringMap& requesters, const std::string& leafRequest) {
    for (const auto kind : {Kind::Ca, Kind::Leaf}) {
      const auto* key = kind == Kind::Ca ? secrets::rotateCaAnnotation : secrets::rotateLeafAnnotation;
      const auto value = secrets::valueAt(annotations, key);
      if (!trim(value).empty() && causesStep(kind, secrets::requestId(kind, value))) {
        requests.push_back({kind == Kind::Leaf && !leafRequest.empty() ? leafRequest : fmt::format("{}={}", key, value),
                            object, std::string(secrets::valueAt(requesters, key))});
      }
    }
  };
  const auto& view = reader_.view();
  if (view.tls.value) {
    collect(reader_.tlsRef.text(), view.tls.value->content.annotations, view.tls.value->requesters, "");
  }
  if (view.ca.value && reader_.caRef != reader_.tlsRef) {
    collect(reader_.caRef.text(), view.ca.value->content.annotations, view.ca.value->requesters, "");
  }
  const auto& declaration = context_.declaration;
  collect(declaration.object, context_.surroundings.annotations, declaration.requesters, declaration.leafRequest);
  return requests;
}

Issuance Reconciler::describeIssuance(const Write& write, const pki::Certificates& chain) const {
  return {.chain = chain,
          .secret = write.ref,
          .reason = write.reason,
          .selfSigned = spec_.selfSigned,
          .issuerSecret = write.ref == reader_.caRef ? "" : spec_.caKey(),
          .resource = context_.declaration.object,
          .generation = context_.declaration.generation,
          .requests = requestsBehindStep()};
}

} // namespace certkeeper::reconcile
