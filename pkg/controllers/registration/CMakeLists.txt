certkeeper_package(registration PUBLIC pkg::probe)
