"""Our solvers as models of other frameworks. Translation only: the arithmetic lies below."""
