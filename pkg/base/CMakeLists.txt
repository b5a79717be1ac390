certkeeper_package(base PUBLIC dep::boost dep::fmt PRIVATE dep::crypto dep::spdlog)
