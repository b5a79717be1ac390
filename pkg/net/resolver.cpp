#include "net/resolver.hpp"

#include "net/url.hpp"

#define CARES_NO_DEPRECATED // The replacements for these calls are newer than Debian 12.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <ares.h>
#include <array>
#include <cstring>
#include <fcntl.h>
#include <list>
#include <optional>
#include <span>

namespace certkeeper::net {
namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

/// Each lookup has a c-ares channel of its own, so that it sees the current resolv.conf and ends with its destruction.
class Lookup {
public:
  Lookup(async::Loop& loop, std::shared_ptr<Wakeup> wakeup) : loop_(loop), wakeup_(std::move(wakeup)) {}
  ~Lookup() { ares_destroy(channel_); }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  Task<Outcome<Addresses>> run(std::string host) {
    auto status = openChannel();
    if (status == ARES_SUCCESS) {
      status = co_await query(host);
    }
    // c-ares 1.18 ends its search at a domain whose server fails. glibc and Go go on to the next.
    if (status == ARES_ECONNREFUSED && !host.ends_with('.')) {
      const auto names = absoluteNames(host);
      for (auto name = names.begin(); name != names.end() && addresses_.empty() && !wakeup_->cancelled; ++name) {
        co_await query(*name);
      }
    }
    if (addresses_.empty()) {
      const auto* cause = ares_strerror(status == ARES_SUCCESS ? ARES_ENODATA : status);
      co_return Failure{Failure::Kind::Unreachable, fmt::format("cannot resolve {}: {}", host, cause)};
    }
    co_return addresses_;
  }

private:
  int openChannel() {
    std::string filesThenDns = "fb";
    ares_options options{};
    options.lookups = filesThenDns.data();
    // The default of 5 s would use up a whole Lease call on one dead name server. The timeout doubles with each try.
    options.timeout = 1000;
    options.tries = 4;
    return ares_init_options(&channel_, &options, ARES_OPT_LOOKUPS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES);
  }

  std::vector<std::string> absoluteNames(const std::string& host) {
    ares_options options{};
    int mask = 0;
    ares_save_options(channel_, &options, &mask);
    std::vector<std::string> names;
    for (const char* domain : std::span(options.domains, static_cast<std::size_t>(options.ndomains))) {
      names.push_back(fmt::format("{}.{}.", host, domain));
    }
    ares_destroy_options(&options);
    names.push_back(host + '.');
    return names;
  }

  Task<int> query(std::string name) {
    status_.reset();
    const ares_addrinfo_hints bothFamilies{.ai_family = AF_UNSPEC};
    ares_getaddrinfo(channel_, name.c_str(), nullptr, &bothFamilies, finish, this);
    while (!status_ && !wakeup_->cancelled) {
      co_await step();
    }
    co_return status_.value_or(ARES_ECANCELLED);
  }

  /// Waits for a socket or for the next retry, then lets c-ares continue.
  Task<> step() {
    std::array<ares_socket_t, ARES_GETSOCK_MAXNUM> sockets{};
    sockets.fill(ARES_SOCKET_BAD);
    const auto wanted = static_cast<unsigned>(ares_getsock(channel_, sockets.data(), ARES_GETSOCK_MAXNUM));
    const auto wake = [wakeup = wakeup_](boost::system::error_code cancelled) {
      if (!cancelled) {
        wakeup->condition.notifyAll();
      }
    };
    std::list<Descriptor> watched;
    for (std::size_t i = 0; i < sockets.size() && sockets.at(i) != ARES_SOCKET_BAD; ++i) {
      // Asio closes the descriptor that it watches, so it gets a copy.
      boost::system::error_code error;
      watched.emplace_back(loop_.context()).assign(fcntl(sockets.at(i), F_DUPFD_CLOEXEC, 0), error);
      const bool writes = (wanted >> (i + ARES_GETSOCK_MAXNUM) & 1U) != 0;
      watched.back().async_wait(writes ? Descriptor::wait_write : Descriptor::wait_read, wake);
    }
    timeval longest{1, 0};
    timeval next{};
    const auto* pause = ares_timeout(channel_, &longest, &next);
    co_await wakeup_->condition.waitFor(std::chrono::seconds(pause->tv_sec) + Duration(pause->tv_usec / 1000 + 1));
    for (const auto socket : sockets) {
      ares_process_fd(channel_, socket, socket);
    }
  }

  static void finish(void* self, int status, int /*timeouts*/, ares_addrinfo* answer) {
    auto& lookup = *static_cast<Lookup*>(self);
    for (const auto* node = answer != nullptr ? answer->nodes : nullptr; node != nullptr; node = node->ai_next) {
      boost::asio::ip::tcp::endpoint endpoint;
      std::memcpy(endpoint.data(), node->ai_addr, std::min<std::size_t>(node->ai_addrlen, endpoint.capacity()));
      lookup.addresses_.push_back(endpoint.address());
    }
    ares_freeaddrinfo(answer);
    lookup.status_ = status;
  }

  async::Loop& loop_;
  std::shared_ptr<Wakeup> wakeup_;
  std::optional<int> status_;
  Addresses addresses_;
  ares_channel channel_ = nullptr;
};

} // namespace

Task<Outcome<Addresses>> resolve(async::Loop& loop, std::string host, std::shared_ptr<Wakeup> wakeup) {
  namespace ip = boost::asio::ip;
  if (isIpAddress(host)) {
    co_return Addresses{ip::make_address(host)};
  }
  if (host == "localhost") {
    co_return Addresses{ip::address_v4::loopback(), ip::address_v6::loopback()};
  }
  Lookup lookup(loop, std::move(wakeup));
  co_return co_await lookup.run(std::move(host));
}

} // namespace certkeeper::net
