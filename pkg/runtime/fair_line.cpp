#include "runtime/fair_line.hpp"

namespace certkeeper::runtime {
namespace {

std::string namespaceInKey(const std::string& key) {
  const auto slash = key.find('/');
  return key.substr(0, slash == std::string::npos ? 0 : slash);
}

} // namespace

FairLine::Place FairLine::push(const std::string& key) {
  auto& line = lines_[namespaceInKey(key)];
  ++size_;
  return line.insert(line.end(), key);
}

std::string FairLine::pop() {
  const auto after = lines_.upper_bound(lastServed_);
  auto& [ns, line] = *(after == lines_.end() ? lines_.begin() : after);
  lastServed_ = ns;
  auto key = line.front();
  erase(line.begin());
  return key;
}

void FairLine::erase(Place place) {
  const auto line = lines_.find(namespaceInKey(*place));
  line->second.erase(place);
  --size_;
  if (line->second.empty()) {
    lines_.erase(line);
  }
}

} // namespace certkeeper::runtime
