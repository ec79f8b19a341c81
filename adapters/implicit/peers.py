"""implicit's ALS and BPR, to and from the contents of a model file."""

import copy
import inspect
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking

from rir_plugin.arrays.state import State, checked_array
from rir_plugin.runtime.threads import single_threaded_blas
from rir_plugin.settings import whole

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}


@dataclass(frozen=True)
class Peer:
    """Saves, loads and copies the models of one of implicit's classes."""

    kind: type
    bias_columns: int = 0
    attributes: tuple[str, ...] = ()  # settings that its constructor does not take

    def state_of(self, model: Any) -> State:
        given = {key: getattr(model, key) for key in inspect.signature(self.kind).parameters}
        given["dtype"] = np.dtype(model.dtype).name
        given = {key: v.item() if isinstance(v, np.generic) else v for key, v in given.items()}
        state: State = {
            "settings": {k: v for k, v in given.items() if isinstance(v, int | float | str)}
        }
        state["attributes"] = {name: int(getattr(model, name)) for name in self.attributes}
        if isinstance(model.random_state, np.random.Generator):
            seed = model.random_state.bit_generator.state
            state["generator"] = json.loads(json.dumps(seed, default=np.ndarray.tolist))
        # implicit's own `load` sets an attribute from each array, and reads no header.
        state |= {
            name: np.array(v)
            for name, v in (state["settings"] | state["attributes"]).items()
            if name != "random_state" or v < 2**63
        }
        if model.user_factors is not None:
            state |= {"user_factors": model.user_factors, "item_factors": model.item_factors}
        return state

    def from_state(self, state: State) -> Any:
        try:
            with single_threaded_blas():  # or ALS warns about a fit that may never come
                model = self.kind(**state["settings"])
            width = int(model.factors) + self.bias_columns
            for name in set(self.attributes).intersection(state.get("attributes", ())):
                setattr(model, name, whole(0).validate(name, state["attributes"][name]))
            if seed := state.get("generator"):
                bits = _BIT_GENERATORS[seed["bit_generator"]]()
                bits.state = seed
                model.random_state = np.random.Generator(bits)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the model file's header is damaged: {error}") from None
        if "user_factors" in state:
            model.user_factors = checked_array(state, "user_factors", model.dtype, None, width)
            model.item_factors = checked_array(state, "item_factors", model.dtype, None, width)
        return model

    def untrained_copy(self, model: Any) -> Any:
        """Copies the settings. The copy's `fit` drops all else that the model has derived."""
        fresh = copy.copy(model)
        fresh.user_factors = fresh.item_factors = fresh.fit_callback = None
        fresh.random_state = copy.deepcopy(model.random_state)
        return fresh


ALS = Peer(AlternatingLeastSquares, attributes=("cg_steps",))
BPR = Peer(BayesianPersonalizedRanking, bias_columns=1)
