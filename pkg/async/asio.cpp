// Asio's non-template code, compiled once. It forgets to include <utility>.
// clang-format off
#include <utility>
#include <boost/asio/impl/src.hpp>
// clang-format on
