certkeeper_package(terminal PUBLIC pkg::encoding)
