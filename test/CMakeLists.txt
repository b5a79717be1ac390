add_subdirectory(unit)
add_subdirectory(model)
add_subdirectory(fuzz)
add_subdirectory(threads)

# For the clock tests, which find it beside the binary.
add_library(true_timers MODULE support/true_timers.cpp)
set_target_properties(true_timers PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
