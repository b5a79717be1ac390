# Makes the library pkg::<name> of the sources in the calling folder. It may use only what it links.
function(certkeeper_package name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  # The model check brings its own planner, so it must be able to link base alone.
  if(CERTKEEPER_LARGE_UNITS AND NOT name STREQUAL base)
    set(library packages)
    list(FILTER ARGN EXCLUDE REGEX "^pkg::")
  else()
    set(library ${name})
    add_library(${library} STATIC)
    if(name IN_LIST hot_packages)
      target_compile_options(${library} PRIVATE $<$<CONFIG:Release>:-O2>)
    endif()
  endif()
  add_library(pkg::${name} ALIAS ${library})
  target_sources(${library} PRIVATE ${sources})
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/pkg)
  target_link_libraries(${library} ${ARGN})
endfunction()

# Makes each of these files a unit of its own.
function(certkeeper_compile_alone)
  set_source_files_properties(${ARGN} DIRECTORY . ${PROJECT_SOURCE_DIR}/pkg PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Code that scans JSON a byte at a time suffers most from -Os and from the sanitizers.
function(certkeeper_optimise_for_speed)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    set(level -O2)
  elseif(CERTKEEPER_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(level -O1)
  else()
    return()
  endif()
  set_source_files_properties(${ARGN} DIRECTORY . ${PROJECT_SOURCE_DIR}/pkg
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS ${level})
endfunction()

# The operator spends most of its time in these packages. Everything else is built for size.
set(hot_packages base encoding pki secrets rotation api certmanager)

if(CERTKEEPER_LARGE_UNITS)
  add_library(packages STATIC)
  set_target_properties(packages PROPERTIES UNITY_BUILD_BATCH_SIZE 70)
  target_link_libraries(packages PUBLIC pkg::base)
endif()

file(GLOB packages CONFIGURE_DEPENDS */CMakeLists.txt api/*/CMakeLists.txt cli/*/CMakeLists.txt controllers/*/CMakeLists.txt)
foreach(package IN LISTS packages)
  cmake_path(GET package PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
