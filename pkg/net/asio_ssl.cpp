// Asio's non-template TLS code, compiled once. It forgets to include <utility>.
// clang-format off
#include <utility>
#include <boost/asio/ssl/impl/src.hpp>
// clang-format on
