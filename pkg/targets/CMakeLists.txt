certkeeper_package(targets PUBLIC pkg::kube)
