"""Which of some events a model has already (docs/running.md).

Two events are the same if they agree in every field that both have, and a time or an event's id
is among those. Equal events can be real, so each stored event answers for one new event only.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.kinds import Kinds, Meaning
from ..data.weighting import pair_numbers
from .records import Records, Timing

_FIELDS = ("times", "event_ids", "order_ids", "kinds", "values")
_TELLING = 0b11  # the first two


def already_held(
    new: Records, held: Records, sorts: NDArray, even_untimed: bool = False
) -> NDArray[np.bool_]:
    """Marks the new records that are among the held ones. Both are on the same ids and kinds.

    `sorts` has a number for each kind, and last for no kind, which matches only its own sort. With
    `even_untimed`, events need no time or id to be the same, as in two copies of one store.
    """
    is_known, is_used = np.zeros(len(new.users), bool), held.timings == Timing.LATEST
    new_fields, held_fields = _fields_of(new), _fields_of(held)
    shapes = itertools.product(*(np.unique(f).tolist() for f in (new_fields, held_fields)))
    # Those that agree in most go first, so that a vaguer one does not take their match.
    for ours, theirs in sorted(shapes, key=lambda both: -(both[0] & both[1]).bit_count()):
        shared = ours & theirs
        if not (shared & _TELLING or (even_untimed and ours == theirs)):
            continue
        names = ["users", "items", *(n for bit, n in enumerate(_FIELDS) if shared >> bit & 1)]
        new_rows = np.flatnonzero((new_fields == ours) & ~is_known)
        held_rows = np.flatnonzero((held_fields == theirs) & ~is_used)
        keys = [np.append(_key(new, n)[new_rows], _key(held, n)[held_rows]) for n in names]
        keys.append(sorts[np.append(new.kinds[new_rows], held.kinds[held_rows])])
        is_matched = _matched(keys, len(new_rows))
        is_known[new_rows], is_used[held_rows] = np.split(is_matched, [len(new_rows)])
    return is_known


def sorts_of(kind_names: Sequence[str], target: str | None) -> NDArray[np.int8]:
    """Marks the kinds that an event with no kind may be of.

    That is the target or, with no target, any kind that is not negative.
    """
    meanings = Kinds(np.arange(len(kind_names) + 1), [*kind_names, ""]).meanings(target)
    return (meanings == Meaning.PURCHASE if target else meanings < Meaning.UNDO).astype(np.int8)


def already_merged(new: Records, held: Records, until: float) -> NDArray[np.bool_]:
    """Marks the new records that a merged pair stands for: all up to its time, or up to `until`."""
    held = held.take(held.timings == Timing.LATEST)
    if not len(held.users):
        return np.zeros(len(new.users), bool)
    both = new.then(held)
    new_pairs, held_pairs = np.split(pair_numbers(both.users, both.items), [len(new.users)])
    ends = np.full(len(both.users), np.nan)
    ends[held_pairs] = np.fmax(held.times, until)
    return (new.timings == Timing.OWN) & (new.times <= ends[new_pairs])


def _fields_of(records: Records) -> NDArray:
    """A bit for each field that a record has."""
    present = [records.timings == Timing.OWN, *map(records.has, _FIELDS[1:])]
    return np.packbits(present, axis=0, bitorder="little")[0]


def _key(records: Records, name: str) -> NDArray:
    """A field as a key. Numbers are rounded, since formats differ in their last bits."""
    column = getattr(records, name)
    if name == "values":
        return column.clip(-1e38, 1e38).astype(np.float32)
    return np.round(column * 1e6) if name == "times" else column


def _matched(keys: list[NDArray], first_side: int) -> NDArray[np.bool_]:
    """Pairs off rows with equal keys, one from those before `first_side` and one from the rest."""
    order = np.lexsort(keys)  # which is stable, so each group has its first side first
    starts_group = np.arange(len(order)) == 0
    for key in keys:
        starts_group[1:] |= np.diff(key[order]) != 0
    groups, is_first_side = np.cumsum(starts_group) - 1, order < first_side
    sizes = np.bincount(groups)
    firsts = np.bincount(groups[is_first_side], minlength=len(sizes))
    ranks = np.arange(len(order)) - np.flatnonzero(starts_group)[groups]
    ranks -= np.where(is_first_side, 0, firsts[groups])
    is_matched = np.empty(len(order), bool)
    is_matched[order] = ranks < np.minimum(firsts, sizes - firsts)[groups]
    return is_matched
