"""A RecBole model that holds an implicit-style one."""

import io
from typing import Any, ClassVar

import numpy as np
import torch
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType
from rir_plugin.adapters.implicit.files import from_archive, to_archive

from rir_plugin.data.archive import Archive
from rir_plugin.recommender import Recommender
from rir_plugin.solvers.declaration import Rule, one_of

from .interactions import training_interactions


class HeldModel(GeneralRecommender):
    """Subclasses declare their keys, build the held model and train it."""

    input_type = InputType.POINTWISE
    keys: ClassVar[dict[str, tuple[Any, Rule]]]  # each config key's default and rule
    masked: Any = None  # while the trainer scores a batch: the rows and items that it will hide

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        # RecBole has its own seed.
        return {key: default for key, (default, _) in cls.keys.items() if key != "seed"}

    @classmethod
    def checked(cls, config: Any) -> dict[str, Any]:
        values = {key: rule.check(key, config[key]) for key, (_, rule) in cls.keys.items()}
        if "confidence" in values:
            weighted = values.pop("confidence_field") is not None
            if values["confidence"] == "auto":
                values["confidence"] = "linear" if weighted else "binary"
        return values

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.settings = self.checked(config)
        self.interactions = training_interactions(config, dataset)
        self._held = self.build()
        self._embeddings: tuple[torch.Tensor, torch.Tensor] | None = None

    def train_epoch(self) -> float:
        self._embeddings = None
        return self.advance()

    def to_recommender(self) -> Recommender:
        """A copy that works without RecBole, on the original ids; `.model` is implicit-style."""
        if not self.is_trained:
            raise ValueError("the model is not trained yet")
        copy = from_archive(Archive.read(io.BytesIO(self._saved())))
        return Recommender._of(copy, self.interactions)

    def predict(self, interaction: Any) -> torch.Tensor:
        users, items = self.embeddings()
        return (users[interaction[self.USER_ID]] * items[interaction[self.ITEM_ID]]).sum(dim=1)

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        users, items = self.embeddings()
        return (users[interaction[self.USER_ID]] @ items.T).view(-1)

    def embeddings(self) -> tuple[torch.Tensor, torch.Tensor]:
        """By RecBole's ids. Zeros for the padding, and before training, when FLOPs are counted."""
        if self._embeddings is None:
            factors = [np.zeros((count, 1)) for count in self.interactions.matrix.shape]
            if self.is_trained:
                factors = [self.held().user_factors, self.held().item_factors]
            users, items = (
                torch.from_numpy(np.pad(f, ((1, 0), (0, 0)))).to(self.device, torch.float32)
                for f in factors
            )
            self._embeddings = users, items
        return self._embeddings

    # The state dict holds our own model file, so old checkpoints open as old files do.

    def get_extra_state(self) -> torch.Tensor:
        return torch.frombuffer(bytearray(self._saved()), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        archive = Archive.read(io.BytesIO(state.cpu().numpy().tobytes()))
        held = from_archive(archive)
        if held.user_factors is not None:
            found = (len(held.user_factors), len(held.item_factors), type(held))
            if found != (*self.interactions.matrix.shape, type(self._held)):
                raise ValueError("the checkpoint is of another model or another data set")
        self._held, self._embeddings = held, None
        self.restored(archive.header["progress"])

    def _saved(self) -> bytes:
        archive, stream = to_archive(self.held()), io.BytesIO()
        archive.header["progress"] = self.progress()
        archive.write(stream)
        return stream.getvalue()

    @property
    def is_trained(self) -> bool:
        return self.progress() is not None

    def held(self) -> Any:
        """The implicit-style model, up to date."""
        return self._held

    def build(self) -> Any:
        raise NotImplementedError

    def advance(self) -> float:
        """Trains one epoch and returns the loss."""
        raise NotImplementedError

    def progress(self) -> dict[str, Any] | None:
        """What resuming needs beside the held model; None before the first epoch."""
        raise NotImplementedError

    def restored(self, progress: dict[str, Any] | None) -> None:
        raise NotImplementedError


def _field_name(value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError
    return value


CONFIDENCE_KEYS = {
    "confidence_field": (None, Rule("the name of a field, or None", _field_name)),
    "confidence": ("auto", one_of("auto", "binary", "log", "linear")),
}
