find_package(Catch2 CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

add_library(unit_support STATIC support/main.cpp)
target_include_directories(unit_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_support PUBLIC Catch2::Catch2 rapidcheck)
# The tests' own code gains nothing from the optimiser, which would triple its build time.
target_compile_options(unit_support PUBLIC -O0 -U_FORTIFY_SOURCE)

# Each folder tests the package of its name.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(package IN LISTS folders)
  if(TARGET pkg::${package})
    file(GLOB sources CONFIGURE_DEPENDS ${package}/*.cpp)
    add_executable(${package}_test ${sources})
    set_target_properties(${package}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${package}_test PRIVATE unit_support pkg::${package})
    add_test(NAME ${package} COMMAND ${package}_test)
  endif()
endforeach()
