#include "rotation/reason.hpp"

namespace certkeeper::rotation {

std::string_view name(Reason reason) {
  switch (reason) {
  case Reason::Missing: return "Missing";
  case Reason::Unreadable: return "Unreadable";
  case Reason::KeyMismatch: return "KeyMismatch";
  case Reason::Expired: return "Expired";
  case Reason::NotYetValid: return "NotYetValid";
  case Reason::Due: return "Due";
  case Reason::Requested: return "Requested";
  case Reason::Adopted: return "Adopted";
  case Reason::Superseded: return "Superseded";
  case Reason::SignerChanged: return "SignerChanged";
  case Reason::MissingName: return "MissingName";
  case Reason::ValidityChanged: return "ValidityChanged";
  case Reason::AlgorithmChanged: return "AlgorithmChanged";
  case Reason::ProfileChanged: return "ProfileChanged";
  case Reason::TrustMissing: return "TrustMissing";
  case Reason::Retired: return "Retired";
  case Reason::Junk: return "Junk";
  case Reason::Withdrawn: return "Withdrawn";
  case Reason::FieldReleased: return "FieldReleased";
  case Reason::SettingsChanged: return "SettingsChanged";
  case Reason::BundleChanged: return "BundleChanged";
  case Reason::SwitchDone: return "SwitchDone";
  case Reason::RecordsChanged: return "RecordsChanged";
  }
  return {};
}

} // namespace certkeeper::rotation
