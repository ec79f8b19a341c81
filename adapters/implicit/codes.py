"""Another path to `rir_plugin.DPR` and `DiscreteRIR`, which programs and pickles name."""

from rir_plugin.models.codes import DPR, DiscreteRIR

__all__ = ["DPR", "DiscreteRIR"]
