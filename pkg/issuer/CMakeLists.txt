certkeeper_package(issuer PUBLIC pkg::pki pkg::async)
