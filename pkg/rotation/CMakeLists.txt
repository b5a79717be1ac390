certkeeper_package(rotation PUBLIC pkg::base)
