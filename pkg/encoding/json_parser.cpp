// Parses with Boost.JSON, which reads long strings several times as fast as nlohmann/json does. Most of a Secret is
// that.

#include "encoding/json.hpp"

#include <boost/json/basic_parser_impl.hpp>

#include <charconv>

namespace certkeeper {
namespace {

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter,readability-convert-member-functions-to-static)
/// Builds a value from the parser's events. Its public names are those that Boost.JSON calls.
class JsonHandler {
public:
  using Text = boost::json::string_view;
  using Code = boost::system::error_code;

  static constexpr std::size_t max_object_size = -1;
  static constexpr std::size_t max_array_size = -1;
  static constexpr std::size_t max_key_size = -1;
  static constexpr std::size_t max_string_size = -1;

  bool on_object_begin(Code& code) { return open(Json::value_t::object, code); }
  bool on_object_end(std::size_t, Code&) { return close(); }
  bool on_array_begin(Code& code) { return open(Json::value_t::array, code); }
  bool on_array_end(std::size_t, Code&) { return close(); }
  bool on_key_part(Text part, std::size_t, Code&) { return append(part); }
  bool on_string_part(Text part, std::size_t, Code&) { return append(part); }
  bool on_number_part(Text part, Code&) { return append(part); }
  bool on_key(Text last, std::size_t, Code&) {
    member_ = &open_.back()->get_ref<Json::object_t&>()[take(last)];
    return true;
  }
  bool on_string(Text last, std::size_t, Code& code) { return add(take(last), code); }
  bool on_int64(std::int64_t value, Text, Code& code) {
    parts_.clear();
    return add(value < 0 ? Json(value) : Json(static_cast<std::uint64_t>(value)), code);
  }
  bool on_uint64(std::uint64_t value, Text, Code& code) {
    parts_.clear();
    return add(value, code);
  }
  /// Boost.JSON's own value may be off in its last digit.
  bool on_double(double, Text last, Code& code) {
    const auto text = take(last);
    double value = 0;
    return std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc()
               ? add(value, code)
               : refuse(fail("invalid JSON: a number is too large or too small"), code);
  }
  bool on_bool(bool value, Code& code) { return add(value, code); }
  bool on_null(Code& code) { return add(nullptr, code); }
  bool on_document_begin(Code&) { return true; }
  bool on_document_end(Code&) { return true; }
  bool on_comment_part(Text, Code&) { return true; }
  bool on_comment(Text, Code&) { return true; }

  Json root;
  /// Set if this stopped the parser.
  std::optional<Error> refusal;

private:
  bool append(Text part) {
    parts_.append(part.data(), part.size());
    return true;
  }

  std::string take(Text last) {
    append(last);
    return std::exchange(parts_, {});
  }

  bool refuse(Error error, Code& code) {
    refusal = std::move(error);
    code = make_error_code(boost::system::errc::value_too_large);
    return false;
  }

  bool add(Json value, Code& code) {
    if (!open_.empty() && ++values_ > maxJsonValues) {
      return refuse(fail("JSON with more than {} values", maxJsonValues), code);
    }
    if (!open_.empty() && open_.back()->is_array()) {
      member_ = &open_.back()->get_ref<Json::array_t&>().emplace_back();
    }
    *member_ = std::move(value);
    return true;
  }

  bool open(Json::value_t type, Code& code) {
    const bool added = add(type, code);
    open_.push_back(member_);
    return added;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  /// The objects and arrays that have begun and not ended, and the place of the latest value.
  std::vector<Json*> open_;
  Json* member_ = &root;
  std::string parts_;
  std::size_t values_ = 0;
};
// NOLINTEND(readability-identifier-naming,readability-named-parameter,readability-convert-member-functions-to-static)

} // namespace

Result<Json> parseJson(std::string_view text) {
  boost::json::parse_options options;
  // Copying, comparing and printing a value recurse too.
  options.max_depth = maxJsonDepth;
  boost::json::basic_parser<JsonHandler> parser(options);
  boost::system::error_code code;
  const auto read = parser.write_some(false, text.data(), text.size(), code);
  if (const auto& refusal = parser.handler().refusal) {
    return *refusal;
  }
  if (code == boost::json::error::too_deep) {
    return fail("JSON nested more than {} levels deep", maxJsonDepth);
  }
  if (code || read < text.size()) {
    return fail("invalid JSON at byte {}", read + 1);
  }
  return std::move(parser.handler().root);
}

} // namespace certkeeper
