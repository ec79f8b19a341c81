"""What travels to the kernels together. arguments.pxd reads these into structs.

Shapes are in brackets. `width` is the number of factors, rounded up to a multiple of 16. `real` is
float32 or float64, the same for all arrays of a call. All arrays are C-contiguous.
"""

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Method(enum.IntEnum):
    """How to descend on a row; the same numbers as in arguments.pxd."""

    STAY = 0
    EXACT = 1
    COORDINATES = 2
    GRADIENTS = 3


class Plan(NamedTuple):
    """A method, and when it stops."""

    method: Method
    steps: int = 0  # of conjugate gradients, at most
    tolerance: float = 0.0  # the relative error at which they stop early
    from_zero: bool = False  # lets a quantised kernel start there, whatever the rows hold


class Objective(Protocol):
    """The fields of `solvers.objective.Objective` that kernels read."""

    @property
    def rir_weight(self) -> float: ...
    @property
    def user_regularization(self) -> float: ...
    @property
    def margin(self) -> float: ...


class RowBlock(NamedTuple):
    """Consecutive rows of a CSR matrix."""

    indptr: NDArray[np.int64]  # [rows + 1]: offsets into the whole matrix's entries
    indices: NDArray[np.int32]  # [entries]
    values: NDArray | None = None  # real [entries]; None for ones


# What a user's history alone decides. All four are 0 for a user with no pair.
USER_WEIGHTS = np.dtype(
    [
        ("positives", np.float64),  # the sum of its items' confidences
        ("negatives", np.float64),  # the sum of the other items' negative weights
        ("pair", np.float64),  # the weight of one pair of a positive and a negative
        ("negative_pair", np.float64),  # and of two negatives, which rir_weight multiplies
    ]
)


class Statistic(enum.IntEnum):
    """The columns of user statistics: the ridge entry that a user gives an item, in either role."""

    POSITIVE_WEIGHT = 0
    POSITIVE_TARGET = 1
    NEGATIVE_WEIGHT = 2
    NEGATIVE_TARGET = 3


class DiagonalGram(Protocol):
    """The moments of a whole side, in the basis where its Gram matrix is diagonal."""

    @property
    def spectrum(self) -> NDArray: ...  # real [width]: that diagonal, largest first
    @property
    def total(self) -> NDArray: ...  # real [width]: the weighted sum of the rows
    @property
    def weight(self) -> float: ...  # the sum of the Gram matrix's weights
    @property
    def factors(self) -> int: ...


class Copy(NamedTuple):
    """Float32 factors as 16-bit integers, in an order that only the quantised kernels know."""

    values: NDArray[np.int16]  # [rows or more, width rounded up to a multiple of 32]
    unit: float  # what one integer stands for
    pool: Any  # the kernels.quantised.ThreadPool that shares the work on it


class Fixed(NamedTuple):
    """The side that a half-step holds still: any of its rows that the entries point at."""

    factors: NDArray  # real [columns, width], already in `basis`
    basis: DiagonalGram
    # For items, real [columns]: their negative weights, or None for ones.
    # For users, real [columns, 4]: their statistics.
    weights: NDArray | None
    copy: Copy | None = None  # of `factors`; with one, the step is quantised


class UserResults(NamedTuple):
    """What a user step writes. Those left as None are not computed."""

    factors: NDArray  # real [rows, width]; also where it starts
    statistics: NDArray  # real [rows, 4]: all that the item step needs to know of a user
    losses: NDArray[np.float64] | None = None  # [rows]: each user's share of the objective
    matrices: NDArray | None = None  # real [rows, width, width]: the upper triangle of each A


class SampleResults(NamedTuple):
    """What a logit user step writes for the item step: pairs of a weight and a target."""

    shared: NDArray  # real [rows, 2]: the regulariser's, which every item gets
    entries: NDArray | None  # real [entries, 2]: beside the whole sample


class ItemWeights(NamedTuple):
    """What each item's count decides."""

    negative_weights: NDArray | None  # real [rows]; None for ones
    regularizations: NDArray[np.float64]  # [rows]


class FixedCodes(NamedTuple):
    """The side that a round of flips holds still. Codes can't be rotated, so the Gram is whole."""

    codes: NDArray[np.float32]  # [columns, width]
    gram: NDArray[np.float32]  # [width, width]
    weight: float  # the sum of the Gram matrix's weights
    bits: int


class ItemSums(NamedTuple):
    """What couples the items' codes. If `running`, the last three arrays are kept up to date."""

    rir_gram: NDArray[np.float32]  # [width, width]: the users', weighted by the regulariser
    score_sums: NDArray[np.float64]  # [columns]: of each user over its items
    total: NDArray[np.float32]  # [width]: of all item codes
    shared: NDArray[np.float64]  # [width]: the b of an item that nobody has
    running: bool  # the rows can't then be split among threads


class Visit(NamedTuple):
    """The items that a float search visits, in order. Lengths allow for rounding."""

    candidates: NDArray[np.int32] | None = None  # [visited]; None for all items
    reaches: NDArray[np.float64] | None = None  # [visited]: the greatest length from each on
    query_lengths: NDArray[np.float64] | None = None  # [queries], with `reaches`


class Tiles(NamedTuple):
    """Codes laid out for the scan, and the part of them to scan."""

    codes: NDArray[np.uint8]  # [tiles, bytes, 64], padded to a multiple of 256 codes
    ids: NDArray[np.int32] | None  # [codes]: the id at each place; None if it is the place
    first: int  # a multiple of 256
    stop: int


class Bitmap(NamedTuple):
    """The ids that a pruned search may return."""

    bits: bytearray  # one for each id, the lowest first
    wanted: bool  # whether those are the ids that are marked, or all others
    listed: NDArray[np.int32] | None = None  # the wanted ids, where they are few enough to score


class Sketch(NamedTuple):
    """Vectors at four bits a number, in blocks of 64 (simd/sketch.h)."""

    cells: NDArray[np.uint8]  # [blocks, factors / 8 rounded up, 256]
    scales: NDArray[np.float32]  # [blocks, 64]
    missed: NDArray[np.float32]  # [blocks]: the most that an item's cells miss


class Cones(NamedTuple):
    """A cone around the directions in each block of a sketch."""

    axes: NDArray[np.float32]  # [blocks, width], each of length 1
    openings: NDArray[np.float32]  # [blocks]: the least cosine with the axis; -2 for no bound


class Route(NamedTuple):
    """The order in which a pruned search visits items, block by block."""

    ids: NDArray[np.int32]  # [visited]
    reaches: NDArray[np.float64]  # [blocks]: the greatest length or scale from each on


class Sequences(NamedTuple):
    """Each user's events in order, and where each item occurs among them."""

    items: NDArray[np.int32]  # [events]
    item_starts: NDArray[np.int64]  # [items + 1], into `places`
    places: NDArray[np.uint64]  # [events], from `place_events`
    pairs: float  # what an event's pairs count for together, where there is no order; else 0


class BlendItems(NamedTuple):
    """The items' factors about their mean, as the hybrid reads them."""

    directions: NDArray[np.float32]  # [items, width], none longer than 1
    sources: NDArray[np.float32]  # the same, as they count in a history
    lengths: NDArray[np.float32]  # [items]
    covariance: NDArray[np.float32]  # [width, width]
    rounded: NDArray[np.int8]  # the directions, times 127


class Descriptions(NamedTuple):
    """The tokens and predicted tastes of the items that have a description."""

    by_item: RowBlock  # their words, with float32 values above 0
    by_word: RowBlock  # its transpose
    mapped: NDArray[np.float32]  # [items, width]: predicted directions
    length: float  # of a typical item


class Memory(NamedTuple):
    """How much the items of a history count, from the latest back. Later ones don't."""

    recent: NDArray[np.float32]  # [remembered]
    lasting: NDArray[np.float32]  # [remembered]
    linked: int  # the latest items, whose transitions count
    gain: float  # on a sum of neighbours, under the logarithm
    present: float
    unit: float  # of time; 0 where events have no order


class SessionEvents(NamedTuple):
    """Events that are not stored. Those of one query are in the order in which they happened."""

    items: NDArray[np.int32]
    times: NDArray[np.float64]  # NaN for an event that has just happened
    weights: NDArray[np.float32]  # what is left of each in a decayed count
    kinds: NDArray[np.int8]  # a place among the model's kinds, or -1


@dataclass(slots=True)
class UserQueries:
    """Some users' tastes, histories and sessions, as the hybrid's kernel reads them.

    Indexing it chooses other queries from the same arrays.
    """

    tastes: NDArray[np.float32]  # [users, width]
    indptr: NDArray[np.int64]  # [users + 1]
    items: NDArray[np.int32]  # [pairs]: each user's, the latest first
    times: NDArray[np.float64]  # [pairs]
    repeats: NDArray[np.float32]  # [pairs, any]: the signals of an item that the user has had
    rows: NDArray[np.int32]  # [queries]: each one's user
    # [queries, 3]: where its session starts and ends in `events`, and 1 if its times count.
    spans: NDArray[np.int64] | None = None
    events: SessionEvents | None = None
    dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> "UserQueries":
        rows = self.rows[chosen]
        return UserQueries(
            self.tastes,
            self.indptr,
            self.items,
            self.times,
            self.repeats,
            rows if rows.ndim else rows[None],
            None if self.spans is None else self.spans[chosen].reshape(-1, 3),
            self.events,
        )


class Shelves(NamedTuple):
    """All items in groups of like bias and length, most of which a search need not open."""

    items: NDArray[np.int32]  # [items], shelf after shelf of 64
    biases: NDArray[np.float32]  # of those, and minus infinity to the last shelf's end
    lengths: NDArray[np.float32]
    highest: NDArray[np.float32]  # [shelves]: the greatest bias on each
    longest: NDArray[np.float32]
    sketch: Sketch  # of their directions


class Network(NamedTuple):
    """The hybrid's second stage: one hidden layer, whose output is a bounded correction."""

    of_signals: NDArray[np.float32]  # [signals, hidden], where hidden is a multiple of 16
    of_context: NDArray[np.float32]  # [context + 1, hidden]; the last row is the bias
    output: NDArray[np.float32]  # [hidden]
    bound: float  # on the correction, either way


class TrainingLists(NamedTuple):
    """Lists of candidates with their signals, some of which were taken."""

    signals: NDArray[np.float32]  # [lists, candidates, signals]; candidates is a multiple of 16
    contexts: NDArray[np.float32]  # [lists, context]
    # [lists, candidates]: the first stage's scores, with the log of how many candidates each
    # stands for. Far below any other where there is none.
    offsets: NDArray[np.float32]
    hits: NDArray[np.float32]  # [lists, candidates]: each one's weight in the loss, 0 for a miss


class CartItems(NamedTuple):
    """The items' side of a cart's signals."""

    companions: RowBlock  # with uint16 [entries, 3] values, as kernels/orders.pyx gives them
    totals: NDArray[np.float32]  # [items, 3]: the weights of each item's orders
    of_items: NDArray[np.float32]  # [items, signals that are the same for every cart]
    scales: NDArray[np.float32]  # [personal signals]: each is log(1 + its scale * its sum)


class Carts(NamedTuple):
    """Carts, each with the past of its user."""

    items: RowBlock  # distinct in each
    rows: NDArray[np.int32]  # [carts]: among the pasts
    pasts: RowBlock  # the latest first, with float32 [entries, 3] values: events, those decayed,
    # and the purchases among those
    ages: NDArray[np.float32]  # [entries]: since a pair's last event, in the events' median age
