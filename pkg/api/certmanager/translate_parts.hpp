#pragma once

#include "api/certmanager/fields.hpp"
#include "api/certmanager/translate.hpp"

/// The parts of `translate`. Each reads some fields of a Certificate's spec.
namespace certkeeper::certmanager {

// translate_profile.cpp
/// The subject, the names, the usages and the constraints.
[[nodiscard]] pki::Profile readProfile(const Fields& spec);

// translate_secret.cpp
[[nodiscard]] secrets::Formats readFormats(const Fields& spec);
/// The labels and annotations, as in `secrets::Spec::metadata`.
[[nodiscard]] Json readSecretTemplate(const Fields& spec);

} // namespace certkeeper::certmanager
