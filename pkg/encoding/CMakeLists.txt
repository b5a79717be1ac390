certkeeper_package(encoding PUBLIC pkg::base dep::json PRIVATE dep::yaml)
# Boost.JSON's own sources must be alone in their unit.
certkeeper_compile_alone(boost_json.cpp)
certkeeper_optimise_for_speed(json_parser.cpp)
