"""The models that every contract test runs on."""

import numpy as np

from rir_plugin import DPR, RIR, DiscreteRIR, HybridRIR

FLOAT_MODELS = {
    "square": lambda **given: RIR(**{"factors": 6, "random_state": 0} | given),
    "weighted": lambda **given: RIR(
        **{"factors": 6, "random_state": 0, "dtype": np.float64} | given,
        confidence="log",
        positive_exponent=0.2,
        negative_exponent=0.2,
    ),
    "logit": lambda **given: RIR(**{"factors": 6, "random_state": 0} | given, loss="logit"),
}
CODE_MODELS = {
    "dpr": lambda **given: DPR(**{"bits": 20, "random_state": 0} | given),
    "discrete": lambda **given: DiscreteRIR(**{"bits": 20, "random_state": 0} | given),
    "reranked": lambda **given: DiscreteRIR(**{"bits": 12, "random_state": 0} | given, rerank=80),
}
SCALED_MODELS = {
    "scaled": lambda **given: DiscreteRIR(
        **{"bits": 20, "random_state": 0} | given, float_users=True
    )
}
MODELS = FLOAT_MODELS | CODE_MODELS | SCALED_MODELS
MODELS["hybrid"] = lambda **given: HybridRIR(**{"factors": 6, "random_state": 0} | given)


def fitted(make, matrix, **given):
    model = make(**given)
    model.fit(matrix, show_progress=False)
    return model
