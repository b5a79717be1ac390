# Keeps the code that `run` seldom or never calls apart from the code that it does.
#
# The kernel maps at least 64 kB around each page that a process touches, so code in its usual order is nearly all
# resident. These lists change only where code is: a wrong or missing name costs some memory, and nothing else.
# `make bench BENCH='--only rest'` shows the effect.

# These come first, as objects, since the linker keeps the first copy of a template. What it then takes from our archives
# is the operator's and the other commands'.
if(NOT CERTKEEPER_LARGE_UNITS)
  foreach(package encoding kube secrets base async pki net runtime metrics targets rotation issuer api reconcile single
                  delivery mounts probe tlsprobe registration)
    target_sources(certkeeper PRIVATE $<TARGET_OBJECTS:pkg::${package}>)
  endforeach()
  set(rare "pkg/*.a:")
endif()

# Adds these members of an archive to the rare ones.
macro(certkeeper_rare prefix)
  foreach(member ${ARGN})
    list(APPEND rare "*/${prefix}${member}.o")
  endforeach()
endmacro()

# Ciphers and digests that a connection to an API server does not use, and AES for CPUs that lack its instructions.
certkeeper_rare(libcrypto.a:*-lib- aria bf_enc blake2?_prov c_enc c_skey cmll* ccm128 cfb* des_enc md4_* md5-* ocb128
                rc[24]* rmd_* seed siv128 sm2_* sm3 sm4 wp* chacha-* poly1305* *aes-x86_64 *-mb-x86_64 aesni-sha1-*)
# Keys other than P-256, RSA and X25519.
certkeeper_rare(libcrypto.a:*-lib- bn_gf2m bn_nist curve448* dh_* dsa_kmgmt dsa_ossl dsa_sig ec2_* ec_mult ecp_nistp*
                f_generic ffc_*)
# Other formats, protocols and key derivations.
certkeeper_rare(libcrypto.a:*-lib- *[!h]kdf sshkdf scrypt kmac_prov asn1_gen asn1_parse conf_def conf_lib
                ctrl_params_translate dso_* e_afalg e_padlock* eng_ctrl eng_dyn file_store http_* ocsp_* p12_* p5_*
                pem_* pk7_* pvkfmt srp_* store_lib store_result t_x509 tasn_prn ui_* v3_addr v3_admis v3_conf v3_cpols
                v3_pci v3_san v3_sxnet v3_utl x_crl)
certkeeper_rare(libssl.a:*-lib- d1_lib rec_layer_d1 statem_dtls statem_srvr)
# Name services, locales, wide characters and shared libraries.
certkeeper_rare(libc.a: dns-* files-* getaddrinfo ifaddrs nscd_* nss* res_* resolv_* fnmatch dcigettext loadmsgcat
                findlocale gconv_c* gconv_db *xfrm_l *coll_l *ftime_l strtof* strtold* vfscanf* vfwprintf* wfileops
                wgenops printf_fp* dl-close dl-deps dl-open dl-profile)
certkeeper_rare(libstdc++.a: *shim_facets cp-demangle fstream-inst)

list(TRANSFORM rare APPEND "(.text .text._*)" OUTPUT_VARIABLE rare_code)
list(TRANSFORM rare APPEND "(.rodata .rodata._*)" OUTPUT_VARIABLE rare_constants)
list(JOIN rare_code "\n    " rare_code)
list(JOIN rare_constants "\n    " rare_constants)
configure_file(layout.ld.in layout.ld @ONLY)
target_link_options(certkeeper PRIVATE LINKER:-T,${CMAKE_CURRENT_BINARY_DIR}/layout.ld)
set_property(TARGET certkeeper APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/layout.ld)
