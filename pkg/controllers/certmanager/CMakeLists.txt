certkeeper_package(certmanager_controller PUBLIC pkg::certmanager pkg::certificates)
