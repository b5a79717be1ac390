certkeeper_package(mounts PUBLIC pkg::reconcile)
