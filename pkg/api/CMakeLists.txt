certkeeper_package(api PUBLIC pkg::secrets)
