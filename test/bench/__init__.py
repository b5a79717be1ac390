"""Benchmarks and profiles; docs/performance.md has the method."""
