certkeeper_package(metrics PRIVATE pkg::base)
