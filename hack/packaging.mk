PREFIX ?= /usr/local
IMAGE ?= certkeeper:$(shell hack/binary-version.sh "$(BINARY)")
PACKAGE_DIR ?= build/packages

# If BINARY is given, that file is used and nothing is built.
NEEDS_BINARY := $(if $(BINARY),,build)
BINARY ?= build/certkeeper

.PHONY: install package image test-node

install: $(NEEDS_BINARY) ## Install under PREFIX (/usr/local); honours DESTDIR
	hack/install-files.sh "$(BINARY)" "$(DESTDIR)$(PREFIX)"

package: $(NEEDS_BINARY) ## A .deb and a tarball in build/packages
	hack/build-packages.sh "$(BINARY)" "$(PACKAGE_DIR)"

image: $(NEEDS_BINARY) ## The container image, by buildah or docker; IMAGE=NAME:TAG names it
	hack/build-image.sh "$(BINARY)" "$(IMAGE)"

test-node: test-tools $(NEEDS_BINARY) ## The chart's modes under a real kubelet, as root; NODE='-k sidecar' narrows it
	@hack/install-packages.sh node
	@hack/install-tools.sh $(TOOLS) kubelet kube-proxy kube-scheduler
	test/node/isolate.sh env CERTKEEPER="$(BINARY)" $(WITH_TOOLS) -m pytest -c test/pytest.ini --verbose test/node $(NODE)
