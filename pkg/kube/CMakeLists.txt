certkeeper_package(kube PUBLIC pkg::net dep::json PRIVATE dep::yaml)
certkeeper_optimise_for_speed(json.cpp framing.cpp)
