"""The Numba kernels of the engine."""
