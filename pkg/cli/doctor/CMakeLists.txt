certkeeper_package(doctor PUBLIC pkg::status pkg::targets pkg::tlsprobe pkg::terminal)
