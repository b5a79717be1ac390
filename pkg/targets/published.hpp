#pragma once

#include "targets/name.hpp"

#include <optional>

/// A published target is one that a certificate asked for, and that did not ask for the certificate. Its marks make the
/// operator watch it, and tell a later process who asked.
namespace certkeeper::targets {

/// The ServingCertificates that publish their CA in this object, as a comma list of NAMESPACE/NAME.
inline constexpr auto publishedFromAnnotation = "certkeeper.dev/published-from";
/// It is "true" on an object that the operator created, and may delete.
inline constexpr auto createdAnnotation = "certkeeper.dev/created";

/// Returns none for a kind that calls a server, since we never create those.
[[nodiscard]] std::vector<std::string> publishersOf(const Kind& kind, const Json& object);
[[nodiscard]] bool wasCreatedByUs(const Json& object);

[[nodiscard]] Json newPublished(const Name& name, const std::string& certificate, const std::string& bundle);
/// A guarded merge patch that marks an existing object as a target of the certificate.
[[nodiscard]] Json publishPatch(const Kind& kind, const Json& object, const std::string& certificate);
/// A guarded merge patch that undoes `publishPatch`, and leaves `bundle` in the object. Empty if the object should be
/// deleted instead: we created it, and it holds nothing that another certificate or a person has put there.
[[nodiscard]] std::optional<Json> unpublishPatch(const Kind& kind, const Json& object, const std::string& certificate,
                                                 const std::string& bundle, bool trustsOtherCas);

} // namespace certkeeper::targets
