#include "net/http.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace certkeeper::net {

std::vector<std::string> headerValues(const Headers& headers, std::string_view name) {
  const auto wanted = lowerCase(name);
  std::vector<std::string> values;
  for (const auto& [key, value] : headers) {
    if (lowerCase(key) == wanted) {
      values.push_back(value);
    }
  }
  return values;
}

bool isHeaderValue(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char byte) { return (byte < 0x20 && byte != '\t') || byte == 0x7F; });
}

std::string basicAuthorization(const std::string& user, const std::string& password) {
  return "Basic " + encodeBase64(user + ':' + password);
}

} // namespace certkeeper::net
