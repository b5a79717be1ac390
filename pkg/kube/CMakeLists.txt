certkeeper_package(kube PUBLIC pkg::net pkg::encoding)
certkeeper_optimise_for_speed(decoder.cpp framing.cpp)
