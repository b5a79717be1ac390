#pragma once

#include "encoding/json.hpp"

namespace certkeeper::runtime {

/// Receives a Reflector's lists and watch events.
class Sink {
public:
  virtual ~Sink() = default;

  /// A list that is begun again starts from nothing.
  virtual void beginList() = 0;
  virtual void addListed(const Json& object) = 0;
  /// The list has this object, but it cannot be used. `object` has only its metadata.
  virtual void skipListed(const Json& /*object*/) {}
  virtual void endList(const std::string& resourceVersion) = 0;

  virtual void update(const Json& object) = 0;
  virtual void remove(const Json& object) = 0;
  virtual void bookmark(const std::string& resourceVersion) = 0;

  /// The Reflector has been destroyed. The sink must stop calling its owner, even in the middle of a list.
  virtual void mute() = 0;
};

} // namespace certkeeper::runtime
