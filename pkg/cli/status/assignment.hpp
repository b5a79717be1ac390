#pragma once

#include "cli/status/listing.hpp"

namespace certkeeper::status {

/// What `rotate` does about one of several certificates.
struct Assignment {
  /// The kind of request to make, or why the certificate cannot be rotated.
  Result<rotation::Request::Kind> kind = Error();
  /// The index of the item whose request replaces this one's CA too. If it is set, this one gets no request.
  std::optional<std::size_t> follows;
};

/// Gives one assignment for each item, so that no CA is asked for twice. A CA whose owner is not among the items is
/// refused, since a new one would reach certificates that the user did not select.
[[nodiscard]] std::vector<Assignment> assignRequests(const std::vector<ListItem>& items,
                                                     const rotation::Request& request);

} // namespace certkeeper::status
