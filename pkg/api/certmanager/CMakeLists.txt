certkeeper_package(certmanager PUBLIC pkg::api pkg::metrics)
