"""What turns the signals into a score, for each kind of list, and its stored form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.state import State, checked_array
from ..kernels.arguments import Network
from .signals import declared, in_order, stored_names
from .signals.base import Signal
from .signals.context import ContextInput, context_inputs

PERIOD, NEXT = HORIZONS = ("period", "next")
Renaming = tuple[Sequence[str], Sequence[str]]  # some inputs' names in a file, and today's


class ListKind(NamedTuple):
    """What a list predicts, and whether it may hold what the user has had."""

    horizon: str
    include_seen: bool


class Head(NamedTuple):
    """The first stage's weights, and the second stage where it has earned its place."""

    weights: NDArray[np.float64]  # [signals]
    network: Network | None = None
    bias: float = 0.0  # of a cold-start item


# A model has both heads of one horizon or of both. Without times, or with times that are only
# places in each user's sequence, one horizon serves for the other.
Heads = dict[ListKind, Head]


def list_kinds(horizons: Sequence[str]) -> list[ListKind]:
    return [ListKind(horizon, seen) for horizon in horizons for seen in (False, True)]


def horizons_of(heads: Heads) -> list[str]:
    return [horizon for horizon in HORIZONS if (horizon, False) in heads]


def serialised_heads(heads: Heads, kinds: Sequence[str], has_content: bool) -> State:
    """The heads' part of a model file (docs/reference/files.md)."""
    listed = [heads[kind] for kind in list_kinds(horizons_of(heads))]
    state: State = {
        "horizons": horizons_of(heads),
        "signals": _names(declared(kinds)),
        "context": _names(context_inputs(kinds)),
        "blend_weights": np.array([head.weights for head in listed]),
    }
    if has_content:
        state["content_biases"] = np.array([head.bias for head in listed])
    for row, head in enumerate(listed):
        state |= serialised_network(head.network, f"network{row}")
    return state


def serialised_network(network: Network | None, key: str) -> State:
    parts = network._asdict().items() if network else ()
    return {f"{key}_{name}": np.asarray(part) for name, part in parts}


def heads_in(state: State, kinds: Sequence[str]) -> Heads:
    """Reads and checks the heads. A file with no `horizons` has those of the coming days."""
    horizons = listed_names(state, "horizons") or [PERIOD]
    if horizons not in ([PERIOD], [NEXT], [*HORIZONS]):
        raise ValueError(f"the model has the horizons {horizons}; upgrade rir-plugin to read it")
    signals, rows = stored_names(listed_names(state, "signals"), kinds), 2 * len(horizons)
    weights = checked_array(state, "blend_weights", np.float64, rows, len(signals))
    weights = in_order(weights.T, signals, _names(declared(kinds))).T
    biases = np.zeros(rows)
    if "features" in state:
        biases = checked_array(state, "content_biases", np.float64, rows)
    of_signals = signals, _names(declared(kinds))
    of_context = listed_names(state, "context") or [], _names(context_inputs(kinds))
    return {
        kind: Head(
            weights[row],
            network_in(state, f"network{row}", of_signals, of_context),
            biases.item(row),
        )
        for row, kind in enumerate(list_kinds(horizons))
    }


def network_in(state: State, key: str, signals: Renaming, context: Renaming) -> Network | None:
    """Reads and checks any network under that key."""

    def array(name: str, dtype: type, *shape: int | None) -> NDArray:
        return checked_array(state, f"{key}_{name}", dtype, *shape)

    if not any(f"{key}_{name}" in state for name in Network._fields):
        return None
    output, bound = array("output", np.float32, None), array("bound", np.float64).item()
    if not len(output) or len(output) % 16 or not 0 < bound < 1000:
        raise ValueError("the model file is damaged: its second stage has the wrong size or bound")
    of_signals = array("of_signals", np.float32, len(signals[0]), len(output))
    of_context = array("of_context", np.float32, len(context[0]) + 1, len(output))
    return Network(
        in_order(of_signals, *signals),
        in_order(of_context, *([*names, "bias"] for names in context)),
        np.ascontiguousarray(output),
        bound,
    )


def listed_names(state: State, key: str) -> list[str] | None:
    names = state.get(key)
    if not (names is None or (isinstance(names, list) and all(type(n) is str for n in names))):
        raise ValueError(f"the model file's header is damaged: {key} is no list of names")
    return names


def _names(inputs: Sequence[Signal | ContextInput]) -> list[str]:
    return [named.name for named in inputs]
