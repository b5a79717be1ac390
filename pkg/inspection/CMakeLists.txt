certkeeper_package(inspection PUBLIC pkg::declared pkg::diagnosis pkg::terminal)
