"""Another path to `rir_plugin.RIR`, which programs and pickles name."""

from rir_plugin.models.rir import RIR

__all__ = ["RIR"]
