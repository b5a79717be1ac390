certkeeper_package(single PUBLIC pkg::certificate pkg::delivery)
