certkeeper_package(certificate PUBLIC pkg::rotation pkg::runtime pkg::kube pkg::metrics)
