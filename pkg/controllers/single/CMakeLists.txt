certkeeper_package(single PUBLIC pkg::reconcile pkg::delivery pkg::mounts)
