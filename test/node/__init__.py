"""Tests on a real node, which `make test-node` runs in namespaces of their own."""
