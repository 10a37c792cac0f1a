"""Numba loops over plain arrays. They check no index: callers validate first."""

if __name__ != "dualhgcn_np.kernels":
    # Numba's cache records the module's name, so one compilation under another name would poison it.
    raise ImportError("import this package as dualhgcn_np.kernels")
