#pragma once

#include "reconcile/certificate_state.hpp"
#include "reconcile/reporter.hpp"
#include "reconcile/view.hpp"
#include "runtime/manager.hpp"

namespace certkeeper::reconcile {

/// One pass over one certificate: observe, plan, make one guarded write, and again.
class Reconciler {
public:
  Reconciler(CertificateState& state, runtime::Manager& manager, ObjectStore& store)
      : state_(state), spec_(state.spec_), manager_(manager), store_(store), reporter_(state.spec_, state.renewals_),
        caRef_(secretRef(spec_, spec_.caSecret)), tlsRef_(secretRef(spec_, spec_.tlsSecret)) {}

  Task<runtime::Outcome> run();

private:
  /// A write that is ready to send.
  struct Write {
    kube::ObjectRef ref;
    /// Null for a create.
    std::shared_ptr<const StoredObject> judged;
    rotation::Reason reason = rotation::Reason::Missing;
    targets::Patch patch;
    std::optional<pki::Certificate> issued;
  };

  // pass.cpp
  void look();
  void rememberBundle();
  [[nodiscard]] bool writable(const kube::ObjectRef& ref, const std::string& version);
  [[nodiscard]] bool leaderMayNeverTakeStep() const;
  [[nodiscard]] bool mayTakeStep();
  [[nodiscard]] bool stepNeedsKey() const;
  /// False if it must wait for its turn.
  Task<bool> makeKey();
  [[nodiscard]] std::vector<rotation::Notice> refusals();
  [[nodiscard]] runtime::Outcome finish();
  void wakeAt(MonotonicTime time) { wakeAt_ = std::min(time, wakeAt_.value_or(time)); }

  // pass_reads.cpp
  void viewCaches();
  void viewCachedTargets();
  [[nodiscard]] std::string cachedVersion(const kube::ObjectRef& ref) const;
  /// Whether the caches have news of an object but this one. Other namespaces' do not count.
  [[nodiscard]] bool changedBesides(const kube::ObjectRef& ref) const;
  Task<kube::Reply<>> readLive(kube::ObjectRef ref);
  Task<bool> readSecret(kube::ObjectRef ref);
  /// False if a Secret could not be read.
  Task<bool> refresh(rotation::Reads reads);

  // pass_writes.cpp
  [[nodiscard]] Result<Write> prepare();
  Task<> takeStep();
  /// Empty if the write hangs while another object needs us. It may still land, which its guard makes safe.
  Task<std::optional<kube::Reply<Json>>> send(Write& write);
  void landed(const Write& write, const Json& reply);
  void refuse(const kube::ObjectRef& ref, Refusal refusal, bool transient);
  Task<> failed(Write write, kube::ApiError error);
  Task<Refusal> explain(kube::ObjectRef ref, kube::ApiError error);

  CertificateState& state_;
  const secrets::Spec& spec_;
  runtime::Manager& manager_;
  ObjectStore& store_;
  Reporter reporter_;
  kube::ObjectRef caRef_;
  kube::ObjectRef tlsRef_;

  View view_;
  secrets::ParseCache cache_;
  secrets::Observation observation_;
  rotation::Plan plan_;
  WallTime plannedAt_;
  std::optional<pki::PrivateKey> newKey_;
  /// What has gone wrong in this pass, by the object's text: not read, and not written.
  std::map<std::string, std::string> unreadable_;
  std::set<std::string> unwritable_;
  std::map<std::string, int> conflicts_;
  /// Neither Secret existed when the pass began.
  bool firstIssue_ = false;
  bool failed_ = false;
  int foreignWrites_ = 0;
  std::optional<MonotonicTime> wakeAt_;
};

} // namespace certkeeper::reconcile
