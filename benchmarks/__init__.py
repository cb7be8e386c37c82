"""Timings against the tools that vendor-crds replaces. See docs/benchmarks.md."""
