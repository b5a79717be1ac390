certkeeper_package(services PUBLIC pkg::scope)
