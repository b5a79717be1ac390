certkeeper_package(probe PUBLIC pkg::certificate pkg::diagnosis)
