certkeeper_package(net PUBLIC pkg::async PRIVATE dep::ssl dep::url)
# Asio's own sources must be alone in their unit.
set_source_files_properties(asio_ssl.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
