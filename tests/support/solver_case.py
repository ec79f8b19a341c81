import numpy as np
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.solvers import steps
from rir_plugin.solvers.settings import RIRSettings
from rir_plugin.solvers.start import start_solver

from .reference import Reference

STRENGTHS = {"rir_weight": 0.4, "regularization": 0.3}


class Case:
    """A solver on random factors, with its sample held fixed, beside the reference."""

    def __init__(self, values, loss="square", solver="als", factors=5, scale=0.5, **weights):
        weights = STRENGTHS | weights
        dtype = weights.pop("dtype", np.float64)
        self.reference = Reference(values, **weights)
        generator = np.random.default_rng(1)
        starts = [generator.normal(0, scale, (count, factors)) for count in values.shape]
        settings = RIRSettings(factors, solver, loss=loss, dtype=dtype, random_state=0, **weights)
        self.solver = start_solver(checked_rows(csr_matrix(values), "values"), settings, *starts)
        self.solver.user_step(steps.STAY)
        self.negatives = None
        if loss == "logit":
            sample, counts = self.solver.sample(final=False), (values > 0).sum(axis=1)
            self.negatives = [sample.row(user)[count:] for user, count in enumerate(counts)]

    def state(self):
        factors = (self.solver.user_factors, self.solver.item_factors)
        return [f[:, : self.solver.factors].astype(np.float64) for f in factors]

    def objective(self):
        return self.reference.objective(*self.state(), self.negatives)

    def scores(self):
        users, items = self.state()
        return users @ items.T
