#include "pki/names.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <array>

namespace certkeeper::pki {
namespace {

constexpr std::size_t maxNameLength = 253;
constexpr std::size_t maxLabelLength = 63;

std::string_view unmapped(std::string_view bytes) {
  constexpr std::string_view mappedPrefix("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  return bytes.size() == sizeof(in6_addr) && bytes.starts_with(mappedPrefix) ? bytes.substr(mappedPrefix.size())
                                                                             : bytes;
}

/// What is wrong with a label, or nothing. Go accepts underscores, and some private zones have them.
std::string_view labelFault(std::string_view label) {
  if (label.empty()) {
    return "it has an empty label";
  }
  if (label.size() > maxLabelLength) {
    return "it has a label of more than 63 characters";
  }
  if (label.starts_with('-') || label.ends_with('-')) {
    return "a label starts or ends with a hyphen";
  }
  const auto stray = label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_");
  if (stray == std::string_view::npos) {
    return {};
  }
  if (label[stray] == '*') {
    return "a wildcard must be the whole first label, as in *.example.com";
  }
  if (label[stray] == ':' || label[stray] == '/') {
    return "give the host alone, with no scheme, port or path";
  }
  return static_cast<unsigned char>(label[stray]) >= 0x80 ? "write an international name in its xn-- form"
                                                          : "it may hold only letters, digits, hyphens and dots";
}

std::string_view nameFault(std::string_view name) {
  if (name.empty()) {
    return "it is empty";
  }
  if (name.size() > maxNameLength) {
    return "it has more than 253 characters";
  }
  if (!ipToBytes(name).empty()) {
    return "it is an IP address, and must be given as one";
  }
  for (std::size_t start = name.starts_with("*.") ? 2 : 0; start <= name.size();) {
    const auto end = std::min(name.find('.', start), name.size());
    if (const auto fault = labelFault(name.substr(start, end - start)); !fault.empty()) {
      return fault;
    }
    start = end + 1;
  }
  return {};
}

} // namespace

Result<std::string> normalizeDnsName(std::string_view name) {
  auto normal = lowerCase(trim(name));
  if (normal.ends_with('.')) {
    normal.pop_back();
  }
  if (const auto fault = nameFault(normal); !fault.empty()) {
    return fail("{} is not a DNS name: {}", quote(name), fault);
  }
  return normal;
}

Result<std::string> normalizeIp(std::string_view address) {
  const auto bytes = ipToBytes(trim(address));
  if (bytes.empty()) {
    return fail("{} is not an IP address; write one as 10.0.0.1 or fd00::1, with no port or prefix length",
                quote(address));
  }
  return ipFromBytes(bytes);
}

std::string ipToBytes(std::string_view address) {
  if (address.starts_with('[') && address.ends_with(']')) {
    address = address.substr(1, address.size() - 2);
  }
  const bool isV6 = address.find(':') != std::string_view::npos;
  std::string bytes(isV6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
  if (address.find('\0') != std::string_view::npos ||
      inet_pton(isV6 ? AF_INET6 : AF_INET, std::string(address).c_str(), bytes.data()) != 1) {
    return {};
  }
  return std::string(unmapped(bytes));
}

std::string ipFromBytes(std::string_view bytes) {
  bytes = unmapped(bytes);
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) {
    return {};
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  const auto* address = &bytes.front();
  inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, address, text.data(), text.size());
  return text.data();
}

} // namespace certkeeper::pki
