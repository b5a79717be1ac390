# Links with clang alone: see `make fuzz`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzzer PRIVATE pkg::api pkg::certmanager pkg::ingress pkg::runtime)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
