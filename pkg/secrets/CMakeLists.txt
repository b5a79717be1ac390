certkeeper_package(secrets PUBLIC pkg::rotation pkg::issuer pkg::encoding pkg::targets)
certkeeper_optimise_for_speed(stored.cpp)
