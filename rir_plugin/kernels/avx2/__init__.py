"""The kernels as compiled for the avx2 level."""
