"""The solvers of the models with binary codes."""
