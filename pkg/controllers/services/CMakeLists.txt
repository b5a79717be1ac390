certkeeper_package(services PUBLIC pkg::api pkg::scope)
