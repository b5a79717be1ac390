certkeeper_package(status PUBLIC pkg::api pkg::reconcile pkg::tlsprobe pkg::terminal)
