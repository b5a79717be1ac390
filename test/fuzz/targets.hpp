#pragma once

#include <source_location>
#include <string_view>

/// Each target takes any bytes. Beyond not crashing, it checks a property of what it parses.
namespace certkeeper::fuzz {

void watch(std::string_view input);
void kubeconfig(std::string_view input);
void health(std::string_view input);
void duration(std::string_view input);
void certificate(std::string_view input);
void ingress(std::string_view input);
void subject(std::string_view input);
void pem(std::string_view input);
void state(std::string_view input);
void grant(std::string_view input);

/// Aborts, which makes libFuzzer keep the input.
void expect(bool holds, std::source_location where = std::source_location::current());

} // namespace certkeeper::fuzz
