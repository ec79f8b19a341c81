"""The kernels as compiled for the portable level."""
