# Makes the library pkg::<name> of the sources in the calling folder. It may use only what it links.
function(certkeeper_package name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  add_library(pkg::${name} ALIAS ${name})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/pkg)
  target_link_libraries(${name} ${ARGN})
endfunction()

# JSON is parsed a byte at a time, which suffers most from -Os. Name every file that parses it: the linker keeps one copy.
function(certkeeper_optimise_for_speed)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
  endif()
endfunction()

file(GLOB packages CONFIGURE_DEPENDS */CMakeLists.txt controllers/*/CMakeLists.txt)
foreach(package IN LISTS packages)
  cmake_path(GET package PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
