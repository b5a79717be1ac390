certkeeper_package(rbac PUBLIC pkg::kube)
