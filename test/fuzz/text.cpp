#include "base/text.hpp"

#include "encoding/yaml.hpp"
#include "kube/framing.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/protocol.hpp"
#include "net/wire.hpp"
#include "runtime/health.hpp"
#include "targets.hpp"

namespace certkeeper::fuzz {
namespace {

std::vector<std::string> linesOf(std::string_view stream, std::size_t pieceSize) {
  kube::SubtreeFilter filter({"managedFields", "schema"});
  kube::LineSplitter splitter(kube::maxReplyBytes);
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < stream.size(); start += pieceSize) {
    expect(splitter.feed(filter.feed(stream.substr(start, pieceSize))).has_value());
    while (auto line = splitter.next()) {
      lines.push_back(std::move(*line));
    }
  }
  return lines;
}

} // namespace

/// The events do not depend on how the stream was cut.
void watch(std::string_view input) {
  const auto lines = linesOf(input, input.size());
  expect(lines == linesOf(input, 1 + input.size() % 7));
  for (const auto& line : lines) {
    const auto event = kube::decodeEvent(line);
    expect(!event || event->object.is_object());
  }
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
