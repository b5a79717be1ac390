#pragma once

#include "cli/status/listing.hpp"
#include "cli/status/report.hpp"

/// The contents of a list of certificates, before it is rendered. Nothing here does I/O.
namespace certkeeper::status {

struct InventoryEntry {
  /// The worst comes first.
  enum class State { Expired, Invalid, NotIssued, Unknown, Warning, Valid };

  [[nodiscard]] bool valid() const { return state >= State::Warning; }

  std::string ns;
  std::string tlsSecret;
  ObjectName object;
  State state = State::Unknown;
  /// False if all that is known is what its resource says. The report then has no config and no certificates.
  bool inspected = false;
  Report report;
  /// Why it could not be inspected, unless that is for want of the right to list Secrets.
  std::string error;
  std::string service;
  /// Such as `secret/hook-ca` or `clusterissuer/company`. For a leaf that another tool issued, its issuer's subject.
  std::string issuer;
  std::optional<pki::Certificate> leaf;
  bool targetsKnown = false;
};

[[nodiscard]] std::string_view name(InventoryEntry::State state);

enum class SortKey { Namespace, Name, State, Issuer, Key, Expiry, Next };

/// The values of `--sort-by`, in the order of `SortKey`.
inline constexpr std::string_view sortKeyNames = "namespace name state issuer key expiry next";
[[nodiscard]] Result<SortKey> parseSortKey(std::string_view text);

struct InventoryOptions {
  SortKey sortBy = SortKey::Namespace;
  /// Leaves out the certificates that are known to last longer.
  std::optional<Duration> expiringWithin;
};

struct Inventory {
  std::vector<InventoryEntry> entries;
  /// How many certificates `expiringWithin` left out.
  std::size_t expiringLater = 0;
  std::vector<std::string> notChecked;
  /// As in `Listing`.
  std::string undecided;
};

[[nodiscard]] Inventory inventoryOf(const Listing& listing, const InventoryOptions& options);

/// Decides `--exit-code`. The error says what a script should be stopped for.
[[nodiscard]] Result<> checkInventory(const Inventory& inventory, const InventoryOptions& options);

} // namespace certkeeper::status
