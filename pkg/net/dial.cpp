#include "net/dial.hpp"

#include "base/text.hpp"

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <optional>

namespace certkeeper::net {
namespace {

constexpr Duration headStart = 300ms;
constexpr Duration dialLimit = 10s;

struct DialAttempt {
  explicit DialAttempt(async::Loop& loop) : socket(loop.context()) {}

  boost::asio::ip::tcp::socket socket;
  std::optional<boost::system::error_code> outcome;
};

std::shared_ptr<DialAttempt> startAttempt(async::Loop& loop, const boost::asio::ip::tcp::endpoint& endpoint,
                                          const std::shared_ptr<Wakeup>& wakeup) {
  auto attempt = std::make_shared<DialAttempt>(loop);
  attempt->socket.async_connect(endpoint, [weak = std::weak_ptr(attempt), wakeup](boost::system::error_code error) {
    if (const auto wanted = weak.lock()) {
      wanted->outcome = error;
      wakeup->condition.notifyAll();
    }
  });
  return attempt;
}

void moveOtherFamilyToSecondPlace(Addresses& addresses) {
  const auto other = std::ranges::find_if(
      addresses, [&addresses](const auto& address) { return address.is_v4() != addresses.front().is_v4(); });
  if (other != addresses.end()) {
    std::rotate(addresses.begin() + 1, other, other + 1);
  }
}

Failure dialFailure(const std::optional<boost::system::error_code>& error) {
  const bool refused = error && *error == boost::asio::error::connection_refused;
  return {refused ? Failure::Kind::Refused : Failure::Kind::Unreachable,
          "cannot connect: " + (error ? lowerCase(error->message()) : "timed out")};
}

} // namespace

Task<Outcome<boost::asio::ip::tcp::socket>> connectToAny(async::Loop& loop, Addresses addresses, std::uint16_t port,
                                                         std::shared_ptr<Wakeup> wakeup) {
  moveOtherFamilyToSecondPlace(addresses);
  std::vector<std::shared_ptr<DialAttempt>> attempts;
  MonotonicTime lastStart;
  while (!wakeup->cancelled) {
    for (const auto& attempt : attempts) {
      if (attempt->outcome && !attempt->outcome->failed()) {
        co_return std::move(attempt->socket);
      }
    }
    const bool more = attempts.size() < addresses.size();
    const bool pending = std::ranges::any_of(attempts, [](const auto& attempt) { return !attempt->outcome; });
    const auto wait = lastStart + (more ? headStart : dialLimit) - loop.monotonic();
    if (pending && wait > 0ms) {
      co_await wakeup->condition.waitFor(wait);
    } else if (more) {
      lastStart = loop.monotonic();
      attempts.push_back(startAttempt(loop, {addresses[attempts.size()], port}, wakeup));
    } else {
      break;
    }
  }
  co_return dialFailure(attempts.empty() ? std::nullopt : attempts.front()->outcome);
}

} // namespace certkeeper::net
