#include "controllers/certmanager/work_key.hpp"

#include "controllers/scope/scoped_informer.hpp"

namespace certkeeper::controllers {
namespace {

/// In the order of `WorkKey::Kind`. No object of these kinds has a colon in its name.
constexpr std::array<std::string_view, 4> workKeyPrefixes{"", "issuer:", "secret:", "apiserver:"};

} // namespace

WorkKey WorkKey::parse(const std::string& text) {
  auto [keyNs, rest] = splitKey(text);
  for (std::size_t index = 1; index < workKeyPrefixes.size(); ++index) {
    if (const auto prefix = workKeyPrefixes.at(index); rest.starts_with(prefix)) {
      return {static_cast<Kind>(index), std::move(keyNs), rest.substr(prefix.size())};
    }
  }
  return {Kind::Certificate, std::move(keyNs), std::move(rest)};
}

WorkKey WorkKey::of(const certmanager::CaSource& source) {
  using From = certmanager::CaSource::Kind;
  if (source.kind == From::ApiServer) {
    return {Kind::ApiServer};
  }
  return {source.kind == From::Secret ? Kind::Secret : Kind::Certificate, source.ns, source.name};
}

WorkKey WorkKey::of(const kube::ObjectRef& ref) {
  if (ref.resource == kube::resources::secret) {
    return {Kind::Secret, ref.ns, ref.name};
  }
  return {ref.resource == certmanager::certificates ? Kind::Certificate : Kind::Issuer, ref.ns, ref.name};
}

std::string WorkKey::text() const {
  return runtime::objectKey(ns, std::string(workKeyPrefixes.at(static_cast<std::size_t>(kind))) + name);
}

kube::ObjectRef WorkKey::ref() const {
  if (kind == Kind::Issuer) {
    return {ns.empty() ? certmanager::clusterIssuers : certmanager::issuers, ns, name};
  }
  return {kind == Kind::Certificate ? certmanager::certificates : kube::resources::secret, ns, name};
}

} // namespace certkeeper::controllers
