certkeeper_package(async PUBLIC pkg::base dep::asio)
# Asio's own sources must be alone in their unit.
set_source_files_properties(asio.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
