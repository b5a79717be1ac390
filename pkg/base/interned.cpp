#include "base/interned.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <cstdint>
#include <new>

namespace certkeeper {

/// The characters follow it in the same allocation.
struct Interned::Entry {
  [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }

  std::uint32_t copies;
  std::uint32_t size;
};

namespace {

/// Hashes and compares entries by their text, and lets a text be looked up without making an entry.
struct ByText {
  using is_transparent = void; // NOLINT(readability-identifier-naming)

  static std::string_view textOf(std::string_view text) { return text; }
  static std::string_view textOf(const Interned::Entry* entry) { return entry->text(); }
  std::size_t operator()(const auto& value) const { return std::hash<std::string_view>()(textOf(value)); }
  bool operator()(const auto& left, const auto& right) const { return textOf(left) == textOf(right); }
};

/// It is never destroyed, because static objects may hold interned strings until the process ends.
auto& internedEntries() {
  static auto* const entries = new boost::unordered_flat_set<Interned::Entry*, ByText, ByText>();
  return *entries;
}

} // namespace

Interned::Entry* Interned::acquire(std::string_view text) {
  if (text.empty()) {
    return nullptr;
  }
  auto& entries = internedEntries();
  if (const auto found = entries.find(text); found != entries.end()) {
    ++(*found)->copies;
    return *found;
  }
  auto* entry = new (::operator new(sizeof(Entry) + text.size())) Entry{1, static_cast<std::uint32_t>(text.size())};
  std::ranges::copy(text, reinterpret_cast<char*>(entry + 1));
  entries.insert(entry);
  return entry;
}

Interned::Interned(const Interned& other) : entry_(other.entry_) {
  if (entry_ != nullptr) {
    ++entry_->copies;
  }
}

Interned::~Interned() {
  if (entry_ != nullptr && --entry_->copies == 0) {
    internedEntries().erase(entry_);
    ::operator delete(entry_);
  }
}

std::string_view Interned::view() const { return entry_ == nullptr ? std::string_view() : entry_->text(); }

std::size_t Interned::count() { return internedEntries().size(); }

} // namespace certkeeper
