#pragma once

#include "controllers/certmanager/cert_manager_controller.hpp"

namespace certkeeper::controllers {

/// One reconcile of one cert-manager Certificate: its Secret and targets, its status and its Events.
class CertificateSync : private reconcile::ObjectStore {
public:
  CertificateSync(CertManagerController& controller, std::string key, CertManagerCaches::CertificatePtr certificate);

  Task<runtime::Outcome> run();

private:
  /// Why the reconciler cannot work on the Certificate.
  struct Hindrance : certmanager::Cause {
    enum class Kind {
      /// It waits for an object that may yet come.
      Waiting,
      Refused,
      /// Its certificate has expired, as it was meant to.
      Lapsed,
      /// Its issuer is of a type that we do not serve.
      NotOurs,
    };

    Kind kind = Kind::Refused;
  };

  // certificate_sync.cpp
  /// Brings the Certificate's state up to its spec and its issuer, or says what hinders that.
  [[nodiscard]] std::optional<Hindrance> prepare();
  [[nodiscard]] std::optional<Hindrance> respecify(const certmanager::Issuer* issuer);
  [[nodiscard]] std::optional<Hindrance> findRival() const;
  [[nodiscard]] std::optional<Hindrance> findLapse() const;
  /// The same among the Certificates that the selector hides from our cache.
  Task<std::optional<Hindrance>> findRivalInOtherShard();
  Task<std::optional<Hindrance>> awaitCa();
  Task<runtime::Outcome> maintain();
  Task<runtime::Outcome> standBy(Hindrance hindrance);
  /// Removes what we wrote of a missing issuer, which has turned out to be of a type that we do not serve.
  Task<> retractWaiting();
  /// Tells the others of its chain that it takes no part in their CA's rotation. They wait for it if it is `inUse`.
  void reportStuck(bool inUse);
  /// The Secret, if it exists and was written for this Certificate.
  [[nodiscard]] std::shared_ptr<const reconcile::StoredSecret> ownSecret() const;

  // certificate_sync_status.cpp
  /// The token of the renewal that is asked for: by `cmctl renew`, or by a renewal window that has opened.
  [[nodiscard]] std::string renewalRequest() const;
  [[nodiscard]] certmanager::Progress finalProgress() const;
  Task<bool> writeStatus(certmanager::Progress progress);
  void announceIssuance() const;
  void record(runtime::Event::Type type, std::string reason, std::string note) const;
  /// Logs it and records it as an Event, unless it is the same as the last.
  void noteOnce(runtime::Event::Type type, const certmanager::Cause& cause);

  // certificate_sync_store.cpp
  [[nodiscard]] reconcile::Cached<reconcile::StoredSecret> secret(const kube::ObjectRef& ref) const override;
  [[nodiscard]] std::vector<targets::Name> targets() const override;
  [[nodiscard]] reconcile::Cached<reconcile::StoredTarget> target(const targets::Name& name) const override;
  [[nodiscard]] reconcile::TrustClock& trustClock() override;
  void put(const kube::ObjectRef& ref, const Json& object) override;
  void putAbsent(const kube::ObjectRef& ref, const std::string& believed) override;
  /// The keys that its targets ask for: its own, and its Secret's if that is allowed.
  [[nodiscard]] std::vector<std::string> sources() const;
  /// Names the Certificate that issues our CA Secret, unless there is none or it has a problem of its own.
  [[nodiscard]] std::string caExpectedFrom() const;
  [[nodiscard]] reconcile::Context context();

  CertManagerController& controller_;
  CertManagerCaches& caches_;
  runtime::Manager& manager_;
  std::string key_;
  CertManagerCaches::CertificatePtr certificate_;
  CertManagerController::Entry& entry_;
  certmanager::Renewal renewal_;
  std::string idleFields_;
  /// What the first and the latest plan of this reconcile found.
  std::optional<certmanager::Progress> atStart_;
  certmanager::Progress latest_;
};

} // namespace certkeeper::controllers
