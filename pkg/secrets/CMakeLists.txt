certkeeper_package(secrets PUBLIC pkg::rotation pkg::issuer pkg::encoding pkg::targets)
