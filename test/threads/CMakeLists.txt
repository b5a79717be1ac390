# See `make test-threads`.
add_executable(threads_test EXCLUDE_FROM_ALL threads_test.cpp)
target_link_libraries(threads_test PRIVATE pkg::async pkg::pki)
