#include "base/text.hpp"

#include "base/log.hpp"
#include "support/catch.hpp"

#include <rapidcheck.h>

namespace certkeeper {

TEST_CASE("no escape sequence is printable") {
  CHECK(printable("a\x1b[2J\nb") == "a\\x1b[2J\\nb");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
  CHECK(printable("\xff") == "\\xff");
  CHECK(printable("Zürich 東京") == "Zürich 東京");
}

TEST_CASE("shortening cuts between characters") {
  CHECK(shorten("aüüüü", 7) == "aü...");
  CHECK(shorten("abc", 3) == "abc");
}

TEST_CASE("UTF-16 of either byte order becomes UTF-8, without byte order marks") {
  using namespace std::string_view_literals;
  CHECK(toUtf8("\xFF\xFEx\0\xFC\0\x3D\xD8\x11\xDD"sv) == "xü\xF0\x9F\x94\x91");
  CHECK(toUtf8("\xFE\xFF\0x\xFE\xFF\0y\0"sv) == "xy");
  CHECK(toUtf8("\xEF\xBB\xBFx\n\xEF\xBB\xBFy\xFF") == "x\ny\xFF");
}

TEST_CASE("base64 is read with line breaks and without padding") {
  CHECK(decodeBase64("aGVs\r\n bG8") == "hello");
  CHECK(decodeBase64("") == "");
  CHECK_FALSE(decodeBase64("aGVs*G8="));
  CHECK_FALSE(decodeBase64("aG==bG8="));
  CHECK(rc::check([](const std::string& bytes) { RC_ASSERT(decodeBase64(encodeBase64(bytes)) == bytes); }));
}

TEST_CASE("outside text cannot forge a log line") {
  const log::Fields fields{{"name", "a \"b\"\nc"}, {"plain", "d"}};
  CHECK(log::render(log::Format::Text, WallTime(), log::Level::Info, "x\ny", fields) ==
        R"(1970-01-01T00:00:00.000Z INFO  x\ny name="a \"b\"\\nc" plain=d)");
  CHECK(log::render(log::Format::Json, WallTime(), log::Level::Warning, "x", fields) ==
        R"({"time":"1970-01-01T00:00:00.000Z","level":"warn","msg":"x","name":"a \"b\"\\nc","plain":"d"})");
}

} // namespace certkeeper
