PREFIX ?= /usr/local
IMAGE ?= certkeeper:$(shell hack/binary-version.sh "$(BINARY)")
PACKAGE_DIR ?= build/packages
ARCHITECTURES ?= amd64 arm64
RELEASE_DIR ?= build/dist

# If BINARY is given, that file is used and nothing is built.
NEEDS_BINARY := $(if $(BINARY),,build)
BINARY ?= build/certkeeper

# If BINARIES is given, the release is assembled from those files and nothing is compiled.
NEEDS_BINARIES := $(if $(BINARIES),,release-binaries)
BINARIES ?= $(ARCHITECTURES:%=build/release-%/certkeeper)

ARM64_E2E := test/e2e/test_issuing.py test/e2e/test_rotation.py \
	test/e2e/test_rotate.py::test_a_leaked_key_is_gone_when_it_returns test/e2e/test_status.py::test_the_stages_of_a_rotation

# pytest_of TESTS
pytest_of = $(WITH_TOOLS) -m pytest -c test/pytest.ini --numprocesses=$(WORKERS) $(1)

.PHONY: install package image release release-binaries test-release test-arm64 test-node

install: $(NEEDS_BINARY) ## Install under PREFIX (/usr/local); honours DESTDIR
	hack/install-files.sh "$(BINARY)" "$(DESTDIR)$(PREFIX)"

package: $(NEEDS_BINARY) ## A .deb and a tarball in build/packages
	hack/build-packages.sh "$(BINARY)" "$(PACKAGE_DIR)"

image: $(NEEDS_BINARY) ## The container image, by buildah or docker; IMAGE=NAME:TAG names it
	hack/build-image.sh "$(BINARY)" "$(IMAGE)"

release: $(NEEDS_BINARIES) ## All files of a release for amd64 and arm64, in build/dist; see docs/releasing.md
	@hack/install-packages.sh release
	PYTHONPATH=hack $(PYTHON) -m release $(if $(RELEASE_URL),--url "$(RELEASE_URL)") "$(RELEASE_DIR)" $(BINARIES)

release-binaries: build-tools
	@hack/install-cross-tools.sh $(ARCHITECTURES)
	for each in $(ARCHITECTURES); do \
		hack/build-binary.sh $$each build/release-$$each $(JOBS) -DCERTKEEPER_WERROR=ON $(RELEASE_OPTIONS) || exit; \
	done

test-release: test-tools ## Check the files that `make release` left, and run each architecture's .deb
	CERTKEEPER_RELEASE="$(RELEASE_DIR)" CERTKEEPER=build/release-$$(dpkg --print-architecture)/certkeeper \
		$(call pytest_of,test/e2e/test_release.py)

test-arm64: test-tools ## End-to-end tests of the arm64 binary that `make release` left, under QEMU; E2E chooses others
	hack/run-binary.sh build/release-arm64/certkeeper version
	CERTKEEPER=test/support/arm64.sh XDG_CACHE_HOME="$${XDG_CACHE_HOME:-$$HOME/.cache}" \
		$(call pytest_of,$(or $(E2E),$(ARM64_E2E)))

test-node: test-tools $(NEEDS_BINARY) ## The chart's modes under a real kubelet, as root; NODE='-k sidecar' narrows it
	@hack/install-packages.sh node
	@hack/install-tools.sh $(TOOLS) kubelet kube-proxy kube-scheduler
	test/node/isolate.sh env CERTKEEPER="$(BINARY)" $(WITH_TOOLS) -m pytest -c test/pytest.ini --verbose test/node $(NODE)
