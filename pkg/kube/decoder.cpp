#include "kube/decoder.hpp"

#include "base/text.hpp"

namespace certkeeper::kube {
namespace {

Reply<WatchEvent> eventFrom(Result<ObjectBuffer::Parsed> line) {
  if (!line) {
    return ApiError(ApiError::Kind::BadReply, "a watch event is " + line.error().message);
  }
  auto& [event, defect] = *line;
  if (!defect.empty() && nameOf(at(event, {"object"})).empty()) {
    return ApiError(ApiError::Kind::BadReply, "a watch event is " + defect);
  }
  if (!at(event, {"object"}).is_object()) {
    return ApiError(ApiError::Kind::BadReply, "a watch event holds no object");
  }
  auto& object = event["object"];
  const auto name = stringAt(event, {"type"});
  if (name == "ERROR") {
    return ApiError::fromStatus(object);
  }
  using enum WatchEvent::Type;
  for (const auto& [known, type] :
       {std::pair{"ADDED", Added}, {"MODIFIED", Modified}, {"DELETED", Deleted}, {"BOOKMARK", Bookmark}}) {
    if (name == known) {
      return WatchEvent{type, std::move(object), std::move(defect)};
    }
  }
  return ApiError(ApiError::Kind::BadReply, "a watch event has the unknown type " + quote(name));
}

} // namespace

void ObjectBuffer::reduceToMetadata(std::string defect) {
  defect_ = std::move(defect);
  metadataFilter_.emplace(std::vector<std::string>{"object", "metadata"}, SubtreeFilter::Mode::KeepOnlyThese);
  text_ = metadataFilter_->feed(std::exchange(text_, {}));
}

Result<> ObjectBuffer::append(std::string_view piece) {
  if (!metadataFilter_ && text_.size() + piece.size() > limit_) {
    reduceToMetadata(fmt::format("over the limit of {} KiB", limit_ >> 10U));
  }
  if (metadataFilter_) {
    text_ += metadataFilter_->feed(piece);
  } else {
    text_ += piece;
  }
  return text_.size() > limit_ ? Error{defect_} : Result<>();
}

bool ObjectBuffer::blank() const { return trim(text_).empty(); }

Result<ObjectBuffer::Parsed> ObjectBuffer::take() {
  auto value = parseReply(text_);
  if (!value && !metadataFilter_) {
    reduceToMetadata(value.error().message);
    value = parseJson(text_);
  }
  // A swap frees the memory of a large object, which `clear` would keep.
  std::string().swap(text_);
  metadataFilter_.reset();
  auto defect = std::exchange(defect_, {});
  if (!value) {
    return Error{defect};
  }
  return Parsed{std::move(*value), std::move(defect)};
}

void WatchDecoder::feed(std::string_view piece) {
  while (true) {
    const auto end = piece.find('\n');
    if (const auto appended = line_.append(piece.substr(0, end)); !appended) {
      events_.push_back(eventFrom(appended.error()));
      return;
    }
    if (end == std::string_view::npos) {
      return;
    }
    if (!line_.blank()) {
      events_.push_back(eventFrom(line_.take()));
    }
    piece.remove_prefix(end + 1);
  }
}

std::optional<Reply<WatchEvent>> WatchDecoder::next() {
  if (events_.empty()) {
    return std::nullopt;
  }
  auto event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void ListDecoder::track(char c) {
  if (inString_) {
    inString_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
    if (constexpr std::size_t longestKey = 8; inString_ && depth_ == 1 && key_.size() < longestKey) {
      key_ += c;
    }
  } else if (c == '"') {
    inString_ = true;
    if (depth_ == 1) {
      key_.clear();
    }
  } else if (c == '{' || c == '[') {
    inItems_ = depth_ == 1 ? c == '[' && key_ == "items" : inItems_;
    ++depth_;
  } else if ((c == '}' || c == ']') && depth_ > 0) {
    --depth_;
  }
}

Result<> ListDecoder::finishItem(std::string_view end) {
  const auto appended = item_.append(end);
  const auto item = appended ? item_.take() : appended.error();
  if (!item || (!item->defect.empty() && nameOf(item->value).empty())) {
    return item ? Error{item->defect} : item.error();
  }
  onItem_(item->value, item->defect);
  return {};
}

Result<std::string> ListDecoder::feed(std::string_view piece) {
  // Depth 1 is inside the list object, depth 2 inside its array of items, and depth 3 or more inside an item.
  std::string rest;
  std::size_t itemStart = 0;
  for (std::size_t i = 0; i < piece.size(); ++i) {
    const auto before = depth_;
    track(piece[i]);
    if (inString_ && !escaped_ && inItems_ && depth_ > 2) {
      i += plainBytesAtStart(piece.substr(i + 1));
      continue;
    }
    if (before < 2 || depth_ < 2 || !inItems_) {
      rest += piece[i];
    } else if (before == 2 && depth_ == 3) {
      itemStart = i;
    } else if (before == 3 && depth_ == 2) {
      if (const auto finished = finishItem(piece.substr(itemStart, i + 1 - itemStart)); !finished) {
        return finished.error();
      }
    }
  }
  if (depth_ > 2 && inItems_) {
    if (const auto appended = item_.append(piece.substr(itemStart)); !appended) {
      return appended.error();
    }
  }
  return rest;
}

} // namespace certkeeper::kube
