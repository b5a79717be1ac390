certkeeper_package(pki PUBLIC pkg::base PRIVATE dep::crypto)
