#include "base/text.hpp"
#include "encoding/yaml.hpp"

#include <yaml.h>

#include <algorithm>
#include <cctype>

namespace certkeeper {
namespace {

/// LibYAML leaves it to us to quote strings such as `yes` and `123`, which YAML 1.1 or 1.2 would read as other types.
bool needsQuotes(const std::string& text) {
  const std::initializer_list<std::string_view> keywords{"true", "false", "yes", "no", "y", "n", "on", "off", "null"};
  return text.empty() || (std::isalpha(static_cast<unsigned char>(text.front())) == 0 && text.front() != '/') ||
         text.find('\n') != std::string::npos || std::ranges::find(keywords, lowerCase(text)) != keywords.end();
}

int addNode(yaml_document_t& document, const Json& value) {
  if (!value.is_structured()) {
    // The way through JSON replaces bytes that are no UTF-8.
    const auto text = value.is_string() ? stringAt(*parseJson(dumpJson(value))) : dumpJson(value);
    const auto style = value.is_string() && needsQuotes(text) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE;
    return yaml_document_add_scalar(&document, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                    static_cast<int>(text.size()), style);
  }
  const int node = value.is_array() ? yaml_document_add_sequence(&document, nullptr, YAML_BLOCK_SEQUENCE_STYLE)
                                    : yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE);
  for (const auto& item : value.items()) {
    if (value.is_array()) {
      yaml_document_append_sequence_item(&document, node, addNode(document, item.value()));
    } else {
      yaml_document_append_mapping_pair(&document, node, addNode(document, item.key()),
                                        addNode(document, item.value()));
    }
  }
  return node;
}

int appendOutput(void* text, unsigned char* bytes, std::size_t size) {
  static_cast<std::string*>(text)->append(bytes, bytes + size);
  return 1;
}

} // namespace

std::string dumpYaml(const Json& value) {
  yaml_document_t document;
  yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1);
  addNode(document, value);

  // The emitter escapes all but printable ASCII, so the text is safe on a terminal too.
  std::string text;
  yaml_emitter_t emitter;
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output(&emitter, appendOutput, &text);
  yaml_emitter_set_width(&emitter, -1);
  yaml_emitter_dump(&emitter, &document);
  yaml_emitter_delete(&emitter);
  return text;
}

} // namespace certkeeper
