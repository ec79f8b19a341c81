"""The kernels as compiled for the avx512 level."""
