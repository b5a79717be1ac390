certkeeper_package(status PUBLIC pkg::api pkg::certmanager pkg::reconcile pkg::tlsprobe pkg::terminal)
