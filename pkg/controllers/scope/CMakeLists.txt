certkeeper_package(scope PUBLIC pkg::runtime pkg::kube)
