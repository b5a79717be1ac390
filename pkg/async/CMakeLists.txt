certkeeper_package(async PUBLIC pkg::base dep::asio)
# Asio's own sources must be alone in their unit.
certkeeper_compile_alone(asio.cpp)
