"""The names of implicit's that our models need, to be taken for its own. No other core module has
them.
"""

from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from implicit.recommender_base import ModelFitError, RecommenderBase
from implicit.utils import ParameterWarning

__all__ = ["MatrixFactorizationBase", "ModelFitError", "ParameterWarning", "RecommenderBase"]
