certkeeper_package(encoding PUBLIC pkg::base dep::json PRIVATE dep::yaml)
certkeeper_optimise_for_speed(json.cpp)
