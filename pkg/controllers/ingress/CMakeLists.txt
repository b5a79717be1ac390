certkeeper_package(ingress PUBLIC pkg::certmanager_controller)
