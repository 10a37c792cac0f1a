"""The experiments of Xue et al. (WWW 2021), redone: `python -m benchmarks.paper`."""
