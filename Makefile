JOBS ?= $(shell nproc)
# End-to-end tests mostly wait, so they use more workers than there are cores.
WORKERS ?= 8
# Only Debian's own Python sees the python3-* packages.
PYTHON ?= /usr/bin/python3

# If this is unset, any Kubernetes on this machine will do, and 1.34 is installed if there is none.
export KUBERNETES_VERSION
TOOLS := $(CURDIR)/build/tools$(KUBERNETES_VERSION:%=-%)
WITH_TOOLS := KUBEBUILDER_ASSETS=$(TOOLS) PYTHONPATH=test:examples $(PYTHON)
PYTEST := $(WITH_TOOLS) -m pytest -c test/pytest.ini --numprocesses=$(WORKERS) --durations=5 $(or $(E2E),test/e2e)
# These test the chart, the packages and the manual. The sanitizers see the same C++ code in the other tests.
PACKAGING_TESTS := chart* deploy install_* links moving_charts packages release tutorial

# Most of our resident memory is code, and most of our time is OpenSSL's, hence -Os.
RELEASE_OPTIONS := -DCERTKEEPER_STATIC=ON -DCMAKE_BUILD_TYPE=Release \
	-DCMAKE_CXX_FLAGS_RELEASE='-Os -DNDEBUG -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2'
# AddressSanitizer's checks compile sooner as calls than inline, and the program starts sooner without relocations.
SANITIZED_OPTIONS := -DCMAKE_CXX_COMPILER=g++ -DCERTKEEPER_SANITIZE=address,undefined -DCERTKEEPER_LARGE_UNITS=ON \
	-DCMAKE_CXX_FLAGS='-O0 -g1 -fno-pie --param=asan-instrumentation-with-call-threshold=0' -DCMAKE_EXE_LINKER_FLAGS=-no-pie

# files PATTERNS: the project's files, also those not yet committed
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

# cmake_configure FOLDER, OPTIONS
cmake_configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING -DCERTKEEPER_WERROR=ON $(2)

# cmake_build FOLDER, OPTIONS, TARGETS
define cmake_build
	@test -f $(1)/build.ninja || $(call cmake_configure,$(1),$(2))
	cmake --build $(1) --parallel $(JOBS) $(if $(3),--target $(3))
endef

# ctest_in FOLDER
ctest_in = ctest --test-dir $(1) --parallel $(JOBS) --output-on-failure --no-tests=error

.DEFAULT_GOAL := build
# Each build is parallel in itself, and apt takes one caller at a time.
.NOTPARALLEL:
.PHONY: help build dev demo test test-unit test-e2e build-sanitized test-sanitized soak lint lint-style lint-tidy \
	cluster demo-cert-manager demo-etcd format clean build-tools unit-tools demo-tools test-tools lint-tools

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: build-tools ## The optimised, static build/certkeeper
	$(call cmake_build,build/release,$(RELEASE_OPTIONS),certkeeper)
	@test build/certkeeper -nt build/release/certkeeper || \
		{ strip --strip-debug -o build/certkeeper.new build/release/certkeeper && mv build/certkeeper.new build/certkeeper; }

dev: build-tools ## Unoptimised build in build/dev, quick to rebuild; TARGETS=pki_test narrows it
	$(call cmake_build,build/dev,,$(TARGETS))

cluster: demo-tools build ## Open a shell on an empty local control plane, for docs/tutorial.md
	@hack/install-tools.sh $(TOOLS) kube-controller-manager helm
	@$(WITH_TOOLS) hack/local_cluster.py

demo: demo-tools build ## Rotate and break certificates under traffic on a local control plane; KEEP=1 leaves it up
	@$(WITH_TOOLS) hack/demo.py $(if $(KEEP),--keep)

demo-cert-manager: demo-tools build ## Install a project that requires cert-manager, unchanged, and renew it under traffic
	@hack/install-tools.sh $(TOOLS) helm
	@$(WITH_TOOLS) hack/demo_cert_manager.py

demo-etcd: demo-tools build ## Rotate the CA of a three-member etcd with peer and client TLS, under traffic
	@$(WITH_TOOLS) examples/etcd_rotation.py

test: test-tools test-unit test-e2e ## Unit and end-to-end tests; KUBERNETES_VERSION=1.29 picks the API server

test-unit: unit-tools ## Unit tests only
	$(call cmake_build,build/release,$(RELEASE_OPTIONS))
	$(call ctest_in,build/release)

test-e2e: test-tools build ## End-to-end tests only; E2E='test/e2e/test_ensure.py -k timeout' narrows them
	$(PYTEST)

build-sanitized: build-tools
	$(call cmake_build,build/sanitized,$(SANITIZED_OPTIONS))

test-sanitized: export UBSAN_OPTIONS := print_stacktrace=1
test-sanitized: test-tools build-sanitized ## The program's tests under AddressSanitizer and UBSan
	$(call ctest_in,build/sanitized)
	CERTKEEPER=build/sanitized/certkeeper $(PYTEST) $(PACKAGING_TESTS:%=--ignore-glob='*/test_%.py')

soak: test-tools build ## 1,200 CA rotations under random faults; SOAK='--rotations 50 --seed 7' changes that
	$(WITH_TOOLS) -m soak $(SOAK)

lint: lint-style lint-tidy ## clang-format, shellcheck, ruff, mypy and clang-tidy

lint-style: lint-tools
	@echo clang-format && clang-format-19 --dry-run --Werror $(call files,'*.cpp' '*.hpp')
	shellcheck --external-sources $(call files,'*.sh' .ci/run)
	$(TOOLS)/ruff check --quiet
	$(TOOLS)/ruff format --check --quiet
	@echo mypy && $(PYTHON) -m mypy $(call files,'*.py' ':!:*/test_*.py')

lint-tidy: lint-tools
	@$(call cmake_configure,build/lint,-DCMAKE_CXX_COMPILER=clang++-19)
	$(PYTHON) hack/tidy.py --jobs $(JOBS) build/lint

format: lint-tools ## Format the C++ and Python code
	@clang-format-19 -i $(call files,'*.cpp' '*.hpp')
	@$(TOOLS)/ruff check --quiet --select I --fix
	@$(TOOLS)/ruff format --quiet

clean: ## Remove all that was built
	rm -rf build

build-tools:
	@hack/install-packages.sh build

unit-tools:
	@hack/install-packages.sh build unit

demo-tools:
	@hack/install-packages.sh build cluster
	@hack/install-tools.sh $(TOOLS) etcd kube-apiserver kubectl

test-tools:
	@hack/install-packages.sh build cluster unit test
	@hack/install-tools.sh $(TOOLS) etcd kube-apiserver kube-controller-manager kubectl helm

lint-tools:
	@hack/install-packages.sh build lint
	@hack/install-tools.sh $(TOOLS) ruff

include $(wildcard hack/*.mk)
