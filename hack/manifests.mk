.PHONY: manifests

manifests: test-tools ## Write the plain manifests and kustomize components in deploy/ from the chart
	$(WITH_TOOLS) hack/generate_deploy.py
