#include "net/wire.hpp"

#include "base/text.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <algorithm>
#include <limits>
#include <optional>

namespace certkeeper::net {

namespace http = boost::beast::http;

/// Beast's parser, writing into our own message types.
template <class Message>
class MessageReader final : public http::basic_parser<std::is_same_v<Message, Request>> {
public:
  explicit MessageReader(std::size_t headLimit) : headLimit_(headLimit) {
    this->header_limit(static_cast<std::uint32_t>(headLimit));
    // Beast's limit sums all chunks, and a watch has no end. The reader of the body limits its size.
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  /// Removes from `input` what it can use.
  Result<> consume(std::string& input) {
    std::size_t used = 0;
    Code error;
    while (!error && used < input.size() && !this->is_done()) {
      const bool inHead = !this->is_header_done();
      const auto step = this->put(boost::asio::buffer(input) + used, error);
      used += step;
      headBytes_ += inHead ? step : 0;
    }
    input.erase(0, used);
    // Beast bounds neither a head that arrives line by line nor a chunk's framing.
    if (error == http::error::header_limit || headBytes_ > headLimit_ || input.size() > headLimit_) {
      return fail("the HTTP header is over the limit of {} KiB", headLimit_ >> 10U);
    }
    if (error && error != http::error::need_more) {
      return fail("the message is not HTTP/1.1 ({})", error.message());
    }
    return {};
  }

  Message message;

private:
  using Code = boost::system::error_code;
  using Text = boost::beast::string_view;

  void on_request_impl(http::verb, Text method, Text target, int, Code&) override {
    if constexpr (std::is_same_v<Message, Request>) {
      message.method = method;
      message.target = target;
    }
  }
  void on_response_impl(int status, Text, int, Code&) override {
    if constexpr (std::is_same_v<Message, Response>) {
      message.status = status;
    }
  }
  void on_field_impl(http::field, Text name, Text value, Code&) override { message.headers.emplace_back(name, value); }
  std::size_t on_body_impl(Text bytes, Code&) override {
    message.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& error) override { return on_body_impl(bytes, error); }
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  std::size_t headLimit_;
  std::size_t headBytes_ = 0;
};

namespace {

bool isWord(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

void appendHeaders(std::string& text, const Headers& headers) {
  for (const auto& [name, value] : headers) {
    text.append(name).append(": ").append(value).append("\r\n");
  }
}

} // namespace

Result<std::string> serialize(const Request& request) {
  if (!isWord(request.method) || !isWord(request.target)) {
    return fail("cannot send a request for {}: it has a space or a control character", quote(request.target));
  }
  for (const auto& [name, value] : request.headers) {
    if (!isWord(name) || name.find(':') != std::string::npos || !isHeaderValue(value)) {
      return fail("cannot send the header {}: it has a forbidden character", quote(name));
    }
  }
  auto text = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  appendHeaders(text, request.headers);
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    text += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  text.append("\r\n").append(request.body);
  return text;
}

std::string serializeHead(const Response& response) {
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(response.status));
  auto text = fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason);
  appendHeaders(text, response.headers);
  return text +
         fmt::format("Content-Length: {}\r\nConnection: close\r\n\r\n", response.body.size() + response.streamed.size);
}

struct ResponseParser::State {
  void restart() { reader.emplace(maxResponseHeadBytes).skip(bodyless); }

  std::optional<MessageReader<Response>> reader;
  std::string input;
  bool bodyless = false;
  bool started = false;
};

ResponseParser::ResponseParser(std::string_view method) : state_(std::make_unique<State>()) {
  state_->bodyless = method == "HEAD" || method == "CONNECT";
  state_->restart();
}

ResponseParser::~ResponseParser() = default;

Result<> ResponseParser::feed(std::string_view bytes) {
  state_->started = true;
  state_->input += bytes;
  auto consumed = state_->reader->consume(state_->input);
  while (consumed && done() && response().status < 200) {
    state_->restart();
    consumed = state_->reader->consume(state_->input);
  }
  return consumed;
}

bool ResponseParser::close() {
  if (headDone() && !done()) {
    boost::system::error_code cutShort;
    state_->reader->put_eof(cutShort);
  }
  return done();
}

bool ResponseParser::started() const { return state_->started; }
bool ResponseParser::headDone() const { return state_->reader->is_header_done(); }
bool ResponseParser::done() const { return state_->reader->is_done(); }
bool ResponseParser::reusable() const { return done() && state_->input.empty() && state_->reader->keep_alive(); }
Response& ResponseParser::response() { return state_->reader->message; }

struct RequestParser::State {
  MessageReader<Request> reader{maxRequestHeadBytes};
  std::string input;
};

RequestParser::RequestParser() : state_(std::make_unique<State>()) {}
RequestParser::~RequestParser() = default;

Result<> RequestParser::feed(std::string_view bytes) {
  state_->input += bytes;
  return state_->reader.consume(state_->input);
}

bool RequestParser::headDone() const { return state_->reader.is_header_done(); }
const Request& RequestParser::request() const { return state_->reader.message; }

} // namespace certkeeper::net
