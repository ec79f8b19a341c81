"""The objective and its solvers: state, and one epoch at a time."""
