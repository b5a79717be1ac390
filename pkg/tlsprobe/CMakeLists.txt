certkeeper_package(tlsprobe PUBLIC pkg::targets pkg::pki)
