certkeeper_package(terminal PUBLIC pkg::base dep::json PRIVATE pkg::kube)
