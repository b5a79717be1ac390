certkeeper_package(declared PUBLIC pkg::certificate pkg::scope pkg::probe)
