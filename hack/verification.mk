FUZZ_SECONDS ?= 600

CLANG_OPTIONS := -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS='-O0 -g0'
FUZZ_OPTIONS := $(CLANG_OPTIONS) -DCERTKEEPER_SANITIZE=fuzzer-no-link,address,undefined -DCERTKEEPER_LARGE_UNITS=ON

.PHONY: verify fuzz fuzz-briefly test-threads clang-tools

verify: build-tools ## Explore the planner's states to a deep bound; see docs/guarantees.md
	$(call cmake_build,build/release,$(RELEASE_OPTIONS),model_check)
	build/release/test/model/model_check test/model/deep.txt

# Building certkeeper too shows that all of it compiles with clang.
fuzz: clang-tools ## Fuzz each parser for FUZZ_SECONDS; FUZZ_TARGETS=pem narrows it
	$(call cmake_build,build/fuzz,$(FUZZ_OPTIONS),fuzzer certkeeper)
	test/fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

fuzz-briefly: FUZZ_SECONDS := 5
fuzz-briefly: fuzz

test-threads: clang-tools ## The threaded parts under ThreadSanitizer
	$(call cmake_build,build/threads,$(CLANG_OPTIONS) -DCERTKEEPER_SANITIZE=thread,threads_test)
	build/threads/threads_test

clang-tools:
	@hack/install-packages.sh build clang
