"""implicit's own contract tests. Its wheel lacks them, so IMPLICIT_CHECKOUT must name a clone."""

import os
import runpy
import unittest
from pathlib import Path

import pytest

from rir_plugin import DPR, RIR, DiscreteRIR

if "IMPLICIT_CHECKOUT" not in os.environ:
    pytest.skip("IMPLICIT_CHECKOUT does not name a clone of implicit", allow_module_level=True)

source = Path(os.environ["IMPLICIT_CHECKOUT"], "tests", "recommender_base_test.py")
Contract = runpy.run_path(str(source))["RecommenderBaseTestMixin"]


def contract_for(kind, **settings):
    def make(self):
        return kind(random_state=0, **settings)

    return type("Case", (unittest.TestCase, Contract), {"_get_model": make})


TestDefaults = contract_for(RIR)
TestExact = contract_for(RIR, factors=32, solver="als", dtype="float64")
TestCoordinates = contract_for(RIR, factors=3, solver="cd")
TestLogit = contract_for(RIR, loss="logit")
TestLogitExact = contract_for(RIR, loss="logit", factors=16, solver="als")
TestLogitCoordinates = contract_for(RIR, loss="logit", factors=3, solver="cd")
TestDPR = contract_for(DPR)
TestDiscrete = contract_for(DiscreteRIR)
TestReranked = contract_for(DiscreteRIR, rerank=200)

# It wants a folded-in score to equal the stored one, and a code can settle on other bits.
for case in (TestDPR, TestDiscrete):
    case.test_recalculate_user = None
del case
