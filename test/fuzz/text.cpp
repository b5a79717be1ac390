#include "base/text.hpp"

#include "encoding/yaml.hpp"
#include "kube/decoder.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/protocol.hpp"
#include "net/wire.hpp"
#include "runtime/health.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {
namespace {

/// Reads the stream both as a watch and as a list, each up to its first error.
std::vector<std::string> decodedFrom(std::string_view stream, std::size_t pieceSize) {
  constexpr std::size_t limit = 512;
  std::vector<std::string> events;
  std::vector<std::string> items;
  kube::SubtreeFilter filter({"managedFields", "schema"});
  kube::WatchDecoder watch(limit);
  kube::ListDecoder list(
      [&items](const Json& item, const std::string& defect) { items.push_back(dumpJson(item) + defect); }, limit);
  bool watching = true;
  bool listing = true;
  for (std::size_t start = 0; start < stream.size(); start += pieceSize) {
    const auto piece = filter.feed(stream.substr(start, pieceSize));
    listing = listing && list.feed(piece).has_value();
    watch.feed(watching ? piece : "");
    for (auto event = watch.next(); event && watching; event = watch.next()) {
      watching = event->has_value();
      expect(!watching || (*event)->object.is_object());
      events.push_back(watching ? dumpJson((*event)->object) + (*event)->defect : event->error().message);
    }
  }
  events.insert(events.end(), items.begin(), items.end());
  return events;
}

} // namespace

/// A value is what nlohmann/json reads too. The events and items do not depend on how the stream was cut.
void watch(std::string_view input) {
  if (const auto parsed = parseJson(input)) {
    expect(*parsed == Json::parse(input, nullptr, false));
  }
  expect(decodedFrom(input, input.size()) == decodedFrom(input, 1 + input.size() % 7));
}

/// It gives a server or a reason. Nothing is opened, run or called.
void kubeconfig(std::string_view input) {
  // This key names a file that `select` may read, and a fuzzer must not choose files.
  const auto document = parseYaml(input);
  if (document && lowerCase(dumpJson(*document)).find(R"("certificate-authority")") != std::string::npos) {
    return;
  }
  kube::Kubeconfig files;
  const auto added = files.add("/fuzz/config", input);
  const auto config = added ? files.select("", false) : added.error();
  expect(config ? !config->server.host.empty() : !config.error().message.empty());
}

/// No request puts a line of its own into the head of the answer.
void health(std::string_view input) {
  static const metrics::Registry registry;
  static const runtime::HealthChecks checks{[] { return true; }, [] { return false; }};
  net::RequestParser parser;
  const auto pieceSize = 1 + input.size() % 64;
  for (std::size_t start = 0; start < input.size() && !parser.headDone(); start += pieceSize) {
    if (!parser.feed(input.substr(start, pieceSize))) {
      return;
    }
  }
  if (parser.headDone()) {
    const auto head = net::serializeHead(runtime::answerHealth(parser.request(), checks, registry));
    expect(head.find("\r\n\r\n") == head.size() - 4);
  }
}

/// What is read as a duration or a time is written so that it reads back the same.
void duration(std::string_view input) {
  if (const auto length = parseDuration(input)) {
    const auto again = parseDuration(formatDuration(*length));
    expect(*length >= 0ms && again && *again == *length);
  } else {
    expect(length.error().message == printable(length.error().message));
  }
  if (const auto time = parseTime(input)) {
    expect(parseTime(formatTime(*time, TimePrecision::Milliseconds)) == time);
  }
}

} // namespace certkeeper::fuzz
