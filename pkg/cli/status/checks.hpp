#pragma once

#include "cli/status/inspection.hpp"

/// Finds the faults that the planner cannot see, because they lie outside its inputs. It does no I/O.
namespace certkeeper::status {

struct Checks {
  std::vector<rotation::Notice> notices;
  /// What could not be checked, and why. These are not faults.
  std::vector<std::string> skipped;

  void add(rotation::Notice::Severity severity, std::string code, std::string message) {
    notices.push_back({.severity = severity, .code = std::move(code), .message = std::move(message)});
  }
};

/// Checks that the targets exist, and that every object that calls the certificate's names is a target.
void checkTargets(const Inspection& inspection, Checks& checks);

/// Checks that the controller holds its Lease, and has done what was due.
void checkController(const Inspection& inspection, Checks& checks);

/// Checks that the certificates that share its CA have switched in time.
void checkMembers(const Inspection& inspection, Checks& checks);

[[nodiscard]] inline Checks runChecks(const Inspection& inspection) {
  Checks checks;
  checkTargets(inspection, checks);
  checkController(inspection, checks);
  checkMembers(inspection, checks);
  return checks;
}

} // namespace certkeeper::status
