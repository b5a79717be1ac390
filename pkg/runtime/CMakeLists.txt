certkeeper_package(runtime PUBLIC pkg::kube pkg::metrics)
