// In a static binary these glibc functions load the host's NSS modules or other shared libraries, and crash if those
// belong to another glibc. OpenSSL, Asio and c-ares refer to them in code that certkeeper does not use, so the static
// link replaces each with a function that fails.

#include <cerrno>
#include <cstddef>
#include <netdb.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-named-parameter,cert-dcl*)
extern "C" {
void* __wrap_dlopen(const char*, int) { return nullptr; }
int __wrap_getaddrinfo(const char*, const char*, const addrinfo*, addrinfo**) { return EAI_FAIL; }
hostent* __wrap_gethostbyname(const char*) { return nullptr; }
int __wrap_getnameinfo(const sockaddr*, socklen_t, char*, socklen_t, char*, socklen_t, int) { return EAI_FAIL; }
servent* __wrap_getservbyname(const char*, const char*) { return nullptr; }
int __wrap_getservbyport_r(int, const char*, servent*, char*, std::size_t, servent**) { return ENOENT; }
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-named-parameter,cert-dcl*)
