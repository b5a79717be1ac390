.PHONY: bench profile bench-tools

bench: bench-tools build ## Speed and memory beside their floors; BENCH='--only run 1000' narrows it
	$(WITH_TOOLS) -m bench --plot build/performance.svg $(BENCH)

profile: bench-tools build ## The operator's CPU and heap profiles, in build/profile
	$(call cmake_build,build/release,$(RELEASE_OPTIONS),certkeeper-dynamic)
	$(WITH_TOOLS) -m bench.profiling build/release/certkeeper-dynamic build/profile

bench-tools: demo-tools
	@hack/install-packages.sh bench
