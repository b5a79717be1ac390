certkeeper_package(diagnosis PUBLIC pkg::kube pkg::pki pkg::terminal)
