set(commit unknown)
find_package(Git QUIET)
if(CERTKEEPER_COMMIT)
  set(commit ${CERTKEEPER_COMMIT})
elseif(Git_FOUND AND EXISTS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
  execute_process(COMMAND ${GIT_EXECUTABLE} rev-parse --short=12 HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.git/logs/HEAD)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(certkeeper ${sources})
target_link_libraries(certkeeper PRIVATE pkg::single pkg::certificates pkg::services pkg::registration pkg::status
                                         pkg::certmanager_controller pkg::ingress pkg::doctor pkg::rbac dep::cli11 dep::crypto dep::spdlog)
# Each is a unit of its own: the one is slow to compile, and the other changes with every commit.
set_source_files_properties(command_line.cpp build_info.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(build_info.cpp PROPERTIES COMPILE_DEFINITIONS
                            "CERTKEEPER_VERSION=\"${PROJECT_VERSION}\";CERTKEEPER_COMMIT=\"${commit}\"")
if(CERTKEEPER_STATIC)
  # glibc warns of each function that loads the host's shared libraries. static_stubs.cpp replaces those.
  target_link_options(certkeeper PRIVATE -static LINKER:--fatal-warnings)
  foreach(function dlopen getaddrinfo gethostbyname getnameinfo getservbyname getservbyport_r)
    target_link_options(certkeeper PRIVATE LINKER:--wrap=${function})
  endforeach()
  include(layout.cmake)
endif()

# The same objects for tools that work by LD_PRELOAD, such as heaptrack.
add_executable(certkeeper-dynamic EXCLUDE_FROM_ALL $<TARGET_OBJECTS:certkeeper>)
get_target_property(libraries certkeeper LINK_LIBRARIES)
target_link_libraries(certkeeper-dynamic PRIVATE ${libraries})
set_target_properties(certkeeper-dynamic PROPERTIES LINKER_LANGUAGE CXX)
