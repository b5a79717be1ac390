#include "encoding/yaml.hpp"

#include "base/text.hpp"

#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace certkeeper {
namespace {

bool isAnyOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

/// Returns null if the text is not a number.
Json numberIn(std::string text) {
  if (text.empty() || text.front() == '_' || text.find_first_of("0123456789") == std::string::npos) {
    return {};
  }
  std::erase(text, '_');
  const int sign = text.front() == '-' ? -1 : 1;
  const auto digits = std::string_view(text).substr(text.front() == '-' || text.front() == '+' ? 1 : 0);
  for (const auto& [prefix, base] :
       {std::pair<std::string_view, int>{"0x", 16}, {"0o", 8}, {"0b", 2}, {"0", 8}, {"", 10}}) {
    if (const auto value =
            digits.starts_with(prefix) ? parseUnsigned(digits.substr(prefix.size()), base) : std::nullopt) {
      return sign * *value;
    }
  }
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  const bool whole = error == std::errc{} && end == digits.end() && !digits.starts_with('-');
  return whole && std::isfinite(value) ? Json(sign * value) : Json();
}

/// Follows YAML 1.1, as Kubernetes does.
Json typedScalar(const std::string& text) {
  if (isAnyOf(text, {"", "~", "null", "Null", "NULL"})) {
    return {};
  }
  if (isAnyOf(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) {
    return true;
  }
  if (isAnyOf(text, {"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) {
    return false;
  }
  auto number = numberIn(text);
  return number.is_null() ? Json(text) : number;
}

std::string textOf(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

/// Turns the parser's events into JSON. It counts an alias at its full size before it copies anything.
class JsonBuilder {
public:
  Result<> take(const yaml_event_t& event) {
    switch (event.type) {
    case YAML_SCALAR_EVENT: return scalar(event);
    case YAML_ALIAS_EVENT: return alias(textOf(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT: return begin(textOf(event.data.sequence_start.anchor), Json::array());
    case YAML_MAPPING_START_EVENT: return begin(textOf(event.data.mapping_start.anchor), Json::object());
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT: return end();
    default: anchors_.clear(); return {};
    }
  }

  std::vector<Json> documents;

private:
  struct Size {
    std::size_t values = 0;
    std::size_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Node {
    Json value;
    Size size;
  };
  struct Collection {
    Node node;
    std::string anchor;
    std::optional<std::string> key;
  };

  Result<> charge(const Size& size) {
    constexpr auto maxBytes = 2 * maxYamlBytes;
    total_.values += size.values;
    total_.bytes += size.bytes;
    if (open_.size() + size.depth > maxYamlDepth) {
      return fail("nesting is over the limit of {} levels", maxYamlDepth);
    }
    if (total_.values > maxYamlValues || total_.bytes > maxBytes) {
      return fail("with aliases expanded, the text is over the limit of {} values or {} MiB", maxYamlValues,
                  maxBytes >> 20U);
    }
    return {};
  }

  Result<> scalar(const yaml_event_t& event) {
    const auto& data = event.data.scalar;
    const std::string text(reinterpret_cast<const char*>(data.value), data.length);
    const auto tag = textOf(data.tag);
    const bool isKey = !open_.empty() && open_.back().node.value.is_object() && !open_.back().key;
    const bool typed = tag.empty() ? data.style == YAML_PLAIN_SCALAR_STYLE
                                   : isAnyOf(tag, {YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG});
    Node node{typed && !isKey ? typedScalar(text) : Json(text), {1, text.size(), 0}};
    if (tag == "tag:yaml.org,2002:binary") {
      node.value = decodeBase64(text).value_or(text);
    }
    const auto charged = charge(node.size);
    return charged ? add(textOf(data.anchor), std::move(node)) : charged;
  }

  Result<> alias(const std::string& anchor) {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      return fail("the alias {} names no complete anchor before it", quote(anchor));
    }
    const auto charged = charge(found->second.size);
    return charged ? add("", found->second) : charged;
  }

  Result<> begin(std::string anchor, Json empty) {
    constexpr Size size{1, 0, 1};
    auto charged = charge(size);
    open_.push_back({{std::move(empty), size}, std::move(anchor), {}});
    return charged;
  }

  Result<> end() {
    auto done = std::move(open_.back());
    open_.pop_back();
    return add(done.anchor, std::move(done.node));
  }

  Result<> add(const std::string& anchor, Node node) {
    if (!anchor.empty()) {
      if (auto charged = charge(node.size); !charged) {
        return charged;
      }
      anchors_[anchor] = node;
    }
    if (!open_.empty()) {
      return insert(open_.back(), std::move(node));
    }
    if (!node.value.is_null()) {
      documents.push_back(std::move(node.value));
    }
    return {};
  }

  static Result<> insert(Collection& parent, Node node) {
    auto& [container, size] = parent.node;
    size = {size.values + node.size.values, size.bytes + node.size.bytes, std::max(size.depth, node.size.depth + 1)};
    const auto key = std::exchange(parent.key, std::nullopt);
    if (container.is_array()) {
      container.push_back(std::move(node.value));
    } else if (key == "<<") {
      return merge(container, node.value);
    } else if (key) {
      container[*key] = std::move(node.value);
    } else if (node.value.is_string()) {
      parent.key = stringAt(node.value);
    } else {
      return fail("a key must be a string; is this a template that was not rendered?");
    }
    return {};
  }

  /// The mapping's own keys win, then those of the earlier source.
  static Result<> merge(Json& mapping, const Json& sources) {
    for (const auto& source : sources.is_array() ? itemsAt(sources) : Json::array_t(1, sources)) {
      if (!source.is_object()) {
        return fail("<< needs a mapping, or a list of mappings");
      }
      for (const auto& [key, value] : membersAt(source)) {
        mapping.emplace(key, value);
      }
    }
    return {};
  }

  std::vector<Collection> open_;
  std::map<std::string, Node> anchors_;
  Size total_;
};

/// Undoes what pasting from a page or a chat adds: a Markdown fence, and no-break spaces where YAML needs plain ones.
/// A no-break space would otherwise become part of a key, and the field would be silently ignored.
std::string withoutPasteArtifacts(std::string_view text) {
  constexpr std::string_view fence = "```";
  if (const auto bare = trim(text); bare.starts_with(fence) && bare.ends_with(fence)) {
    text = bare.substr(0, bare.size() - fence.size());
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  constexpr std::string_view noBreakSpace = "\xC2\xA0";
  std::string plain;
  bool inIndentation = true;
  while (!text.empty()) {
    const bool replaced = text.starts_with(noBreakSpace) && (inIndentation || plain.back() == ':');
    plain += replaced ? ' ' : text.front();
    text.remove_prefix(replaced ? noBreakSpace.size() : 1);
    inIndentation = plain.back() == '\n' || (inIndentation && (plain.back() == ' ' || plain.back() == '-'));
  }
  return plain;
}

bool isIndentedWithTab(std::string_view text, std::size_t line) {
  for (; line > 0; --line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.starts_with('\t');
}

Error syntaxError(const yaml_parser_t& parser, std::string_view text) {
  if (parser.error == YAML_READER_ERROR) {
    const auto line = std::ranges::count(text.substr(0, parser.problem_offset), '\n') + 1;
    return fail("line {}: {}; save the file as UTF-8 text", line, parser.problem);
  }
  if (isIndentedWithTab(text, parser.problem_mark.line)) {
    return fail("line {}: YAML is indented with spaces, not tabs", parser.problem_mark.line + 1);
  }
  auto error =
      fail("line {}: {}", parser.problem_mark.line + 1, parser.problem != nullptr ? parser.problem : "no memory");
  if (parser.context != nullptr) {
    error.message += fmt::format(" ({} from line {})", parser.context, parser.context_mark.line + 1);
  }
  return error;
}

/// LibYAML streams, so parsing stops at a limit without reading the rest.
Result<std::vector<Json>> documentsIn(std::string_view text) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parserCleanup(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());

  JsonBuilder builder;
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) == 1;) {
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> eventCleanup(&event, yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) {
      return std::move(builder.documents);
    }
    if (const auto taken = builder.take(event); !taken) {
      return fail("line {}: {}", event.start_mark.line + 1, taken.error().message);
    }
  }
  return syntaxError(parser, text);
}

} // namespace

Result<std::vector<Json>> parseYamlDocuments(std::string_view text) {
  if (text.size() > maxYamlBytes) {
    return fail("the text is over the limit of {} MiB", maxYamlBytes >> 20U);
  }
  const auto plain = withoutPasteArtifacts(toUtf8(text));
  // JSON has escapes that YAML lacks. A text that may have too many values is left to the parser that counts them.
  if (trim(plain).starts_with('{') && static_cast<std::size_t>(std::ranges::count(plain, ',')) < maxYamlValues) {
    if (auto document = parseJson(plain)) {
      return std::vector<Json>(1, *document);
    }
  }
  return documentsIn(plain);
}

Result<Json> parseYaml(std::string_view text) {
  auto documents = parseYamlDocuments(text);
  if (!documents) {
    return documents.error();
  }
  if (documents->size() > 1) {
    return fail("it holds {} YAML documents, where one is expected", documents->size());
  }
  return documents->empty() ? Json() : std::move(documents->front());
}

} // namespace certkeeper
