"""The rule that keeps given items out of a list."""

from ..rule import IDS, Rule

RULE = Rule(
    "Never list these items, even if they are allowed.",
    IDS,
    lambda catalogue, selection, ids: selection.without(catalogue.rows_of(ids)),
)
