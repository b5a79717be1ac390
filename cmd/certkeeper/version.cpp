#include "build_info.hpp"
#include "command.hpp"

#include <boost/version.hpp>
#include <nlohmann/json_fwd.hpp>
#include <openssl/crypto.h>
#include <spdlog/version.h>

namespace certkeeper::cmd {
namespace {

class VersionCommand : public Command {
public:
  [[nodiscard]] Description describe() const override {
    return {"version", "Print the version, the commit and the libraries' versions", "  certkeeper version"};
  }

  Exit run() override {
    fmt::print("certkeeper {}\ncommit {}\n", version(), commit());
    fmt::print("OpenSSL {}\n", OpenSSL_version(OPENSSL_VERSION_STRING));
    fmt::print("Boost {}.{}.{}\n", BOOST_VERSION / 100000, BOOST_VERSION / 100 % 1000, BOOST_VERSION % 100);
    fmt::print("nlohmann/json {}.{}.{}\n", NLOHMANN_JSON_VERSION_MAJOR, NLOHMANN_JSON_VERSION_MINOR,
               NLOHMANN_JSON_VERSION_PATCH);
    fmt::print("fmt {}.{}.{}\n", FMT_VERSION / 10000, FMT_VERSION / 100 % 100, FMT_VERSION % 100);
    fmt::print("spdlog {}.{}.{}\n", SPDLOG_VER_MAJOR, SPDLOG_VER_MINOR, SPDLOG_VER_PATCH);
    return Exit::Success;
  }
};

} // namespace

std::unique_ptr<Command> versionCommand() { return std::make_unique<VersionCommand>(); }

} // namespace certkeeper::cmd
