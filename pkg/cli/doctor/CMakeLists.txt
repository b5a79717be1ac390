certkeeper_package(doctor PUBLIC pkg::targets pkg::tlsprobe pkg::terminal)
