#pragma once

#include "metrics/registry.hpp"

#include <string>

namespace certkeeper::test {

inline std::string metricsText(const metrics::Registry& registry) {
  auto scrape = registry.scrape();
  std::string text;
  for (auto part = scrape.read(); !part.empty(); part = scrape.read()) {
    text += part;
  }
  return text;
}

} // namespace certkeeper::test
