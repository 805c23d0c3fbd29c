"""Numba kernels of spanwatch: arrays in, arrays out. Private; call `spanwatch` instead."""
