certkeeper_package(certificates PUBLIC pkg::api pkg::reconcile pkg::scope pkg::probe pkg::mounts)
