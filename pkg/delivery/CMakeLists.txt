certkeeper_package(delivery PUBLIC pkg::kube)
