#pragma once

#include "cli/status/inspection.hpp"

namespace certkeeper::status {

/// Finds and inspects the certificates that share a CA. Each CA is looked at once, and the number of requests does not
/// grow with the number of its members. Calls must not overlap.
class MemberFinder {
public:
  /// `common` holds the flags that apply to every certificate.
  MemberFinder(async::Loop& loop, Reader& reader, const Query& common);

  /// Notes which CA each certificate of a namespace uses, or of the cluster if `ns` is empty. It reads no private key.
  /// Returns false if the Secrets cannot be listed.
  Task<bool> index(std::string ns);

  /// `ns` is that of a certificate that uses the CA Secret. If it does so `throughIssuer`, a ClusterIssuer may share
  /// that Secret with any namespace.
  Task<Sharing> find(kube::ObjectRef caSecret, std::string ns, bool throughIssuer);

private:
  /// A certificate, before it is inspected.
  struct Candidate {
    /// Its CA Secret, as `namespace/name`.
    std::string caSecret;
    Declarer declarer = Declarer::Flags;
    std::string resource;
    bool hasSecret = false;
  };

  void noteSecret(const Json& secret);
  void noteResource(const Json& servingCertificate);
  /// Follows intermediate CAs up to the Secret that no other of ours has signed.
  [[nodiscard]] std::string topOf(std::string caSecret) const;
  /// Indexes the namespaces in which the CA may sign, and returns what could not be checked.
  Task<std::vector<std::string>> indexUsersOf(kube::ObjectRef caSecret, std::string ns, bool throughIssuer);
  Task<> prefetchDeclarations(const std::vector<Member>& members);
  Task<SharedCa> inspectMembers(std::string top, std::vector<Member> members);

  async::Loop& loop_;
  Reader& reader_;
  Query common_;
  /// Whether each namespace that was tried could be listed. The empty name stands for all.
  std::map<std::string, bool> indexed_;
  /// By the `namespace/name` of their TLS Secrets.
  std::map<std::string, Candidate> candidates_;
  /// The TLS Secret that each CA Secret of ours belongs to.
  std::map<std::string, std::string> owners_;
  /// The keys of `candidates_`, by their topmost CA.
  std::map<std::string, std::vector<std::string>> groups_;
  std::map<std::string, std::shared_ptr<const SharedCa>> found_;
};

} // namespace certkeeper::status
