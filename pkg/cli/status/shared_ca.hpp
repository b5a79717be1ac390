#pragma once

#include "rotation/observed.hpp"

#include <functional>

/// How far each certificate that shares a CA has come in its rotation. Nothing here does I/O.
namespace certkeeper::status {

struct Inspection;

/// Something that carries a CA's bundle: a target, or a TLS Secret.
struct Holder {
  /// Whether it has the CA's newest root.
  enum class State { HasRoot, LacksRoot, Absent, Unknown };

  std::string name;
  State state = State::Unknown;
  rotation::Gate gate = rotation::Gate::Required;
  /// Every root in any of its bundles.
  std::set<rotation::Fingerprint> roots;
};

/// What declares a certificate. For `run` and `ensure`, that is their flags.
enum class Declarer { Flags, ServingCertificate, Certificate };

struct Member {
  enum class State {
    /// Its leaf is from the newest CA.
    Switched,
    Behind,
    NoLeaf,
    /// Its Secret is left over, and certkeeper renews it no more.
    NotKept,
    Unknown,
  };

  /// Its TLS Secret, as `namespace/name`.
  [[nodiscard]] std::string key() const { return ns + '/' + tlsSecret; }
  /// Its resource as `kind namespace/name`, or else its TLS Secret.
  [[nodiscard]] std::string text() const;

  std::string ns;
  std::string tlsSecret;
  Declarer declarer = Declarer::Flags;
  std::string resource;
  bool owner = false;
  State state = State::Unknown;
  /// Why it could not be inspected, or why its targets are unknown.
  std::string problem;
  Holder bundle;
  std::vector<Holder> targets;
  /// When the last of its old roots is planned to leave its holders.
  std::optional<WallTime> retiresAt;
  /// What it would tell the planners of the others.
  std::optional<rotation::Member> record;
};

struct SharedCa {
  /// Null if the CA is the user's, or if its owner was not found.
  [[nodiscard]] const Member* owner() const;
  [[nodiscard]] std::size_t count(Member::State state) const;
  [[nodiscard]] std::vector<std::string> namesOf(Member::State state) const;
  /// The names of the holders that `matches`, each once.
  [[nodiscard]] std::vector<std::string>
  holders(const std::function<bool(const Member&, const Holder&)>& matches) const;
  [[nodiscard]] std::vector<std::string> lackingRoot() const;

  /// The CA Secret, as `namespace/name`. Under intermediate CAs, it is the topmost.
  std::string secret;
  /// The newest root. It is empty if the CA Secret cannot be read, or cannot sign.
  rotation::Fingerprint root;
  /// When that root was added, and when the owner switched to it.
  WallTime addedAt{};
  std::optional<WallTime> activeSince;
  /// The longest propagation delay of a member.
  Duration delay{};
  std::vector<Member> members;
  /// For `Observed::members`. Only the certificates of one operator wait for each other.
  std::map<Declarer, std::shared_ptr<const rotation::Members>> peers;
};

/// What was found out about the certificates that share a CA.
struct Sharing {
  /// Null if fewer than two were found.
  std::shared_ptr<const SharedCa> ca;
  std::vector<std::string> notChecked;
};

/// The certificate's own TLS Secret, and one of its targets that exists, as holders of `root`.
[[nodiscard]] Holder bundleHolder(const Inspection& inspection, const rotation::Fingerprint& root);
[[nodiscard]] Holder targetHolder(const Inspection& inspection, std::size_t index, const rotation::Fingerprint& root);

/// Judges each member against the newest root. `others` are those that could not be inspected.
[[nodiscard]] SharedCa describeSharedCa(std::string secret, const std::vector<Inspection>& inspected,
                                        std::vector<Member> others);

/// Such as `a, b, c and 997 more`.
[[nodiscard]] std::string firstFew(std::vector<std::string> names);

} // namespace certkeeper::status
