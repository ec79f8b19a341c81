"""DPR and DiscreteRIR, whose users and items are binary codes. Pickles name them here."""

from .models import DPR, DiscreteRIR

__all__ = ["DPR", "DiscreteRIR"]
