#pragma once

#include "secrets/observe.hpp"

/// Turns a step of the planner into what a Secret is to hold.
namespace certkeeper::secrets {

/// Asks for a leaf of this spec, which is self-signed if there is no signer.
[[nodiscard]] issuer::Request leafRequest(const Spec& spec, const Observation& observation,
                                          std::optional<issuer::Pair> signer, WallTime now, WallTime notAfter);

/// Returns what must be signed for this step, if it brings in a new CA or leaf.
[[nodiscard]] std::optional<issuer::Request> signingRequest(const Spec& spec, const Observation& observation,
                                                            const rotation::Step& step, WallTime now);

/// `issued` is the result of the step's signing request, if it has one.
[[nodiscard]] SecretChange caContents(const Spec& spec, const Observation& observation, rotation::WriteCa write,
                                      const std::optional<issuer::Pair>& issued);
[[nodiscard]] SecretChange tlsContents(const Spec& spec, const Observation& observation,
                                       const rotation::WriteTls& write, const std::optional<issuer::Pair>& issued);

/// Whether `tlsContents` or `signingRequest` needs a stored key that was withheld from this observation.
[[nodiscard]] bool needsWithheldKey(const Spec& spec, const Observation& observation);

} // namespace certkeeper::secrets
