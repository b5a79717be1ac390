certkeeper_package(probe PUBLIC pkg::reconcile pkg::tlsprobe)
