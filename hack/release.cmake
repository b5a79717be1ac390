# What a release's binary adds to the flags of `make build`.

# OPENSSL_free would put the paths of our sources in the binary. Only these packages call it. The others keep their flags,
# so that ccache can serve them from `make build`. build-binary.sh fails if a path gets in all the same.
cmake_language(DEFER CALL target_compile_definitions pki PRIVATE OPENSSL_NO_FILENAMES)
cmake_language(DEFER CALL target_compile_definitions net PRIVATE OPENSSL_NO_FILENAMES)
