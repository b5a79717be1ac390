#pragma once

#include "reconcile/context.hpp"
#include "reconcile/view.hpp"

namespace certkeeper::reconcile {

/// Keeps the view of one reconcile. It fills it from the caches, and from the API server before a write (rule 5).
class LiveReader {
public:
  LiveReader(const Context& context, const secrets::Spec& spec)
      : caRef(caSecretRef(spec)), tlsRef(secretRef(spec, spec.tlsSecret)), context_(context), store_(context.store),
        passwordSecrets_(spec.extras->formats.passwordSecrets()) {}

  [[nodiscard]] const View& view() const { return view_; }
  /// Starts over from the caches. Nothing counts as read live any more.
  void viewCaches();
  /// Brings one target up to its cached version.
  void viewCachedTarget(const targets::Name& name);
  /// Reads these objects live. Returns false if a Secret could not be read.
  Task<bool> refresh(rotation::Reads reads);
  /// Reads live the passwords that the caches cannot tell. A failure holds up only the keystores.
  Task<> readPasswords();
  /// Reads one object live into the cache, and leaves the view as it is. The result is null if it is absent.
  Task<kube::Reply<Json>> read(kube::ObjectRef ref);
  /// Takes in the reply to one of our writes.
  void wrote(const kube::ObjectRef& ref, const Json& reply);
  /// Only these objects still count as read live.
  void keepLive(const rotation::Reads& reads);

  using Versions = std::map<kube::ObjectRef, std::string>;
  /// The viewed versions of both Secrets and of the targets that can hold up a switch, except this object.
  [[nodiscard]] Versions versionsBesides(const kube::ObjectRef& ref) const;
  /// Whether the caches have another version of any of these.
  [[nodiscard]] bool changedSince(const Versions& versions) const;
  /// Whether any live read has failed, and a notice for each Secret among those.
  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] const std::vector<rotation::Notice>& notices() const { return notices_; }

  const kube::ObjectRef caRef;
  const kube::ObjectRef tlsRef;

private:
  void viewCachedTargets();
  void replaceTarget(const targets::Name& name);
  /// For a self-signed certificate, one Secret is both.
  void viewSecret(const kube::ObjectRef& ref, const Cached<StoredSecret>& secret);
  /// Views a Secret as the API server has sent it, since the cache may have withheld its keys.
  void viewWholeSecret(const kube::ObjectRef& ref, const Json& object);
  Task<bool> readSecret(kube::ObjectRef ref);

  const Context& context_;
  ObjectStore& store_;
  std::vector<std::string> passwordSecrets_;
  View view_;
  std::map<targets::Name, std::string> unreadableTargets_;
  std::vector<rotation::Notice> notices_;
  bool failed_ = false;
};

} // namespace certkeeper::reconcile
