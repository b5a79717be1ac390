cmake_minimum_required(VERSION 3.22)
project(certkeeper VERSION 0.1.0 LANGUAGES CXX)

option(CERTKEEPER_STATIC "Link certkeeper statically: less memory, and no base image" OFF)
option(CERTKEEPER_TESTS "Build the tests" ON)
option(CERTKEEPER_LARGE_UNITS "Compile many packages as one unit: quick from cold, slow to rebuild" OFF)
option(CERTKEEPER_WERROR "Treat warnings as errors" OFF)
set(CERTKEEPER_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing Asio and JSON costs more than most of our files do, so a package compiles as one unit.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -Werror=return-type)
# g++ takes a .cpp file in a unity build for a header, and warns of each coroutine in it that uses a local type.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# clang 19 blames each stable_sort for a deprecated call inside libstdc++ 12.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
if(CERTKEEPER_WERROR)
  add_compile_options(-Werror)
endif()
if(CERTKEEPER_SANITIZE)
  add_compile_options(-fsanitize=${CERTKEEPER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # These three check every use of a pointer, which makes the program five times as large. AddressSanitizer reports a
  # null or dangling pointer without them.
  add_compile_options(-fno-sanitize=alignment,null,vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CERTKEEPER_SANITIZE})
else()
  add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # With -Os, g++ copies memory with `rep movsb`, which is slow for the short strings that most of our work is.
    add_compile_options(-mstringop-strategy=libcall)
  endif()
  add_link_options(-Wl,--gc-sections,-z,relro,-z,now)
endif()

add_subdirectory(third_party)
add_subdirectory(pkg)
add_subdirectory(cmd/certkeeper)
if(CERTKEEPER_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
