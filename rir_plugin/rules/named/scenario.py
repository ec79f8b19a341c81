"""The rule that stands for a set of rules that the model has stored."""

from ...settings import Check
from ..rule import Rule

RULE = Rule(
    "The name of some stored rules, which hold beside the others.",
    Check("text", str.__str__),
    lambda catalogue, selection, name: catalogue.narrowed(selection, catalogue.rules_of(name)),
    str,
    "NAME",
)
