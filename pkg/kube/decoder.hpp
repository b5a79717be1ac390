#pragma once

#include "kube/client.hpp"
#include "kube/framing.hpp"
#include "kube/protocol.hpp"

#include <deque>

/// Lists and watches are decoded one object at a time, so memory does not grow with the size of a reply.
namespace certkeeper::kube {

/// Collects the text of one object or watch event. Of one that is past a limit it keeps only the plain fields of the
/// metadata, which are enough to name the object and to continue after it.
class ObjectBuffer {
public:
  struct Parsed {
    Json value;
    /// Says why `value` has only its metadata. Empty if it is complete.
    std::string defect;
  };

  explicit ObjectBuffer(std::size_t limit) : limit_(limit) {}

  /// Fails if even the metadata is over the limit.
  [[nodiscard]] Result<> append(std::string_view piece);
  [[nodiscard]] bool blank() const;
  /// Parses the text, and empties the buffer for the next object.
  [[nodiscard]] Result<Parsed> take();

private:
  void reduceToMetadata(std::string defect);

  std::size_t limit_;
  std::string text_;
  std::optional<SubtreeFilter> metadataFilter_;
  std::string defect_;
};

class WatchDecoder {
public:
  explicit WatchDecoder(std::size_t limit = maxReplyBytes) : line_(limit) {}

  /// Takes a piece of any size.
  void feed(std::string_view piece);
  /// Returns the next complete event. An error ends the stream.
  [[nodiscard]] std::optional<Reply<WatchEvent>> next();

private:
  ObjectBuffer line_;
  std::deque<Reply<WatchEvent>> events_;
};

/// Passes each item of a list to a handler as soon as it is complete.
class ListDecoder {
public:
  explicit ListDecoder(ItemHandler onItem, std::size_t limit = maxReplyBytes)
      : onItem_(std::move(onItem)), item_(limit) {}

  /// Takes a piece of any size, and returns the part that is not inside `items`.
  [[nodiscard]] Result<std::string> feed(std::string_view piece);

private:
  void track(char c);
  [[nodiscard]] Result<> finishItem(std::string_view end);

  ItemHandler onItem_;
  ObjectBuffer item_;
  std::size_t depth_ = 0;
  bool inItems_ = false;
  bool inString_ = false;
  bool escaped_ = false;
  /// The start of the latest string at the top level, which is the key of any array that follows.
  std::string key_;
};

} // namespace certkeeper::kube
