#include "targets.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace certkeeper::fuzz {
namespace {

using Target = void (*)(std::string_view);

/// One program serves all targets, since each link of the sanitized packages takes a while.
Target chosenTarget() {
  const std::map<std::string_view, Target> targets{{"watch", watch},
                                                   {"kubeconfig", kubeconfig},
                                                   {"health", health},
                                                   {"duration", duration},
                                                   {"pem", pem},
                                                   {"state", state},
                                                   {"grant", grant},
                                                   {"ingress", ingress},
                                                   {"certificate", certificate},
                                                   {"subject", subject}};
  const char* name = std::getenv("FUZZ_TARGET");
  const auto found = targets.find(name == nullptr ? "" : name);
  if (found == targets.end()) {
    std::fputs(
        "set FUZZ_TARGET to watch, kubeconfig, health, duration, grant, ingress, certificate, subject, pem or state\n",
        stderr);
    std::_Exit(2);
  }
  return found->second;
}

} // namespace

void expect(bool holds, std::source_location where) {
  if (!holds) {
    std::fprintf(stderr, "%s:%u: the property does not hold\n", where.file_name(), where.line());
    std::abort();
  }
}

} // namespace certkeeper::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = certkeeper::fuzz::chosenTarget();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
