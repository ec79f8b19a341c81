"""The rule that keeps a list to given items."""

from ..rule import IDS, Rule

RULE = Rule(
    "List only these items. Unknown ones are ignored.",
    IDS,
    lambda catalogue, selection, ids: selection.within(catalogue.rows_of(ids)),
)
