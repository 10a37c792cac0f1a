"""Benchmarks. Run each as `python -m benchmarks.<name>` from the root of the repository."""
