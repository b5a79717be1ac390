certkeeper_package(rotation PUBLIC pkg::base pkg::pki dep::json)
certkeeper_optimise_for_speed(stored.cpp)
