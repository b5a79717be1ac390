#include "build_info.hpp"

namespace certkeeper::cmd {

std::string_view version() { return CERTKEEPER_VERSION; }
std::string_view commit() { return CERTKEEPER_COMMIT; }

} // namespace certkeeper::cmd
