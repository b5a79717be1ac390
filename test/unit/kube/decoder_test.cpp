#include "kube/decoder.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/result_value.hpp"

namespace certkeeper::kube {
namespace {

constexpr std::size_t objectLimit = 1024;

/// Its name comes after the bulk, as in a custom resource, whose keys are sorted.
std::string objectWith(const std::string& name, const std::string& bulk) {
  return fmt::format(R"({{"metadata":{{"labels":{{"name":{}}},"name":"{}"}},"items":[{{"a":"]}}\"\\"}}]}})", bulk,
                     name);
}

std::vector<std::string> mixedObjects() {
  return {objectWith("small", "1"), objectWith("large", '"' + std::string(3 * objectLimit, '}') + '"'),
          objectWith("deep", std::string(300, '[') + std::string(300, ']')), objectWith("last", "[{}]")};
}

std::string summaryOf(const Json& object, const std::string& defect) {
  return fmt::format("{}({}) ", nameOf(object), defect.empty() ? dumpJson(at(object, {"items"})) : defect);
}

constexpr std::string_view mixedSummary = R"(small([{"a":"]}\"\\"}]) large(over the limit of 1 KiB) )"
                                          R"(deep(JSON nested more than 256 levels deep) last([{"a":"]}\"\\"}]) )";

Reply<WatchEvent> firstEvent(const std::string& line) {
  WatchDecoder decoder(objectLimit);
  decoder.feed(line + '\n');
  return decoder.next().value();
}

} // namespace

TEST_CASE("a list gives the same items however it is cut, and names those past a limit") {
  const std::string envelope = R"({"kind":"items","other":[{"a":1}],"items" : [@],"metadata":{"items":[{}]}})";
  const auto at = envelope.find('@');
  const auto text = envelope.substr(0, at) + join(mixedObjects(), " ,\n") + envelope.substr(at + 1);
  const std::size_t pieceSize = GENERATE(1, 2, 3, 7, 100, 1500, 100'000);
  std::string summary;
  ListDecoder decoder([&](const Json& object, const std::string& defect) { summary += summaryOf(object, defect); },
                      objectLimit);
  std::string rest;
  for (std::size_t start = 0; start < text.size(); start += pieceSize) {
    rest += decoder.feed(text.substr(start, pieceSize)).value();
  }
  CHECK(summary == mixedSummary);
  CHECK(rest == envelope.substr(0, at) + envelope.substr(at + 1));
}

TEST_CASE("a watch gives the same events however it is cut, and names objects past a limit") {
  std::string text;
  for (const auto& object : mixedObjects()) {
    text += R"({"type":"MODIFIED","object":)" + object + "}\r\n \n";
  }
  text += R"({"type":"unfinished)";
  const std::size_t pieceSize = GENERATE(1, 2, 3, 7, 100, 1500, 100'000);
  WatchDecoder decoder(objectLimit);
  std::string summary;
  for (std::size_t start = 0; start < text.size(); start += pieceSize) {
    decoder.feed(text.substr(start, pieceSize));
    while (const auto event = decoder.next()) {
      summary += summaryOf(event->value().object, event->value().defect);
    }
  }
  CHECK(summary == mixedSummary);
}

TEST_CASE("an item that is past a limit and has no name fails its list") {
  const std::string bulk(2 * objectLimit, 'x');
  const auto item = GENERATE_COPY(R"({"data":[")" + bulk + R"("]})", R"({"endless":")" + bulk);
  ListDecoder decoder([](const Json&, const std::string&) { FAIL("an item was passed on"); }, objectLimit);
  CHECK(decoder.feed(R"({"items":[)" + item).error().message == "over the limit of 1 KiB");
}

TEST_CASE("a watch line is an event or an error") {
  const auto event = firstEvent(R"({"type":"DELETED","object":{"metadata":{"name":"a"}}})").value();
  CHECK(event.type == WatchEvent::Type::Deleted);
  CHECK(nameOf(event.object) == "a");
  CHECK(firstEvent(R"({"type":"ERROR","object":{"code":410,"reason":"Expired"}})").error().gone());
  for (const char* line : {"{", "[]", R"({"type":"ADDED","object":7})", R"({"type":"NEW","object":{}})"}) {
    CHECK(firstEvent(line).error().kind == ApiError::Kind::BadReply);
  }
}

} // namespace certkeeper::kube
