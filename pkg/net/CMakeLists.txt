certkeeper_package(net PUBLIC pkg::async pkg::pki PRIVATE dep::cares dep::ssl dep::url)
# Asio's own sources must be alone in their unit.
certkeeper_compile_alone(asio_ssl.cpp)
