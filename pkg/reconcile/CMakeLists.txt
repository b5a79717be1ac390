certkeeper_package(reconcile PUBLIC pkg::secrets pkg::runtime)
