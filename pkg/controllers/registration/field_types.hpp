#pragma once

#include "encoding/json.hpp"

namespace certkeeper::controllers {

/// Refuses a webhook configuration in which a field that we read has the wrong type, since it would be read as absent.
/// The API server checks the other fields.
[[nodiscard]] Result<> checkFieldTypes(const Json& configuration);

} // namespace certkeeper::controllers
