"""A RecBole model that holds an implicit-style one."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import recbole.trainer
import torch
from numpy.typing import NDArray
from recbole.model.abstract_recommender import GeneralRecommender
from recbole.utils import InputType

from rir_plugin.io.archive import Archive
from rir_plugin.models.factors import quick_to_score
from rir_plugin.persistence.registry import from_archive, to_archive
from rir_plugin.recommender import Recommender
from rir_plugin.runtime.threads import single_threaded_blas
from rir_plugin.settings import Check, describe, one_of

from .interactions import training_log
from .trainer import SolverTrainer

KEY_OF = {"factors": "embedding_size", "bits": "embedding_size", "random_state": "seed"}


class HeldModel(GeneralRecommender):
    """A RecBole model that holds a model on matrices.

    Subclasses declare their keys, build the held model and train it.
    """

    input_type = InputType.POINTWISE
    keys: ClassVar[dict[str, tuple[Any, Check]]]  # each config key's default and check
    meanings: ClassVar[dict[str, str]]
    masked: Any = None  # while the trainer scores a batch: the rows and items that it will hide

    _read_log = staticmethod(training_log)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        vars(recbole.trainer).setdefault(f"{cls.__name__}Trainer", SolverTrainer)  # for get_trainer

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """The model's config keys, but for RecBole's own `seed`.

        Returns:
            Each key's default.
        """
        return {key: default for key, (default, _) in cls.keys.items() if key != "seed"}

    @classmethod
    def checked(cls, config: Any) -> dict[str, Any]:
        """Checks a configuration without building the model.

        Args:
            config: RecBole's Config.

        Returns:
            The value of each of the model's keys.

        Raises:
            ValueError: If one is not valid.
        """
        values = {key: check.validate(key, config[key]) for key, (_, check) in cls.keys.items()}
        if "confidence" in values:
            weighted = values.pop("confidence_field") is not None
            if values["confidence"] == "auto":
                values["confidence"] = "linear" if weighted else "binary"
        return values

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.settings = self.checked(config)
        self.interactions, self._events = self._read_log(config, dataset)
        self._held = self.build()
        self._epoch_is_due = True
        self._embeddings: tuple[torch.Tensor, torch.Tensor] | None = None

    def train_epoch(self) -> float:
        """Runs one epoch of the solver.

        Returns:
            The loss.
        """
        self._embeddings = None
        return self.advance()

    # RecBole's plain Trainer wants an optimiser and a loss for each batch.

    def parameters(self, recurse: bool = True) -> Iterator[torch.Tensor]:
        """For torch's optimisers, which refuse an empty list.

        Args:
            recurse: As in torch.

        Returns:
            An empty parameter, after any that a subclass has.
        """
        return iter([*super().parameters(recurse), torch.nn.Parameter(torch.empty(0))])

    def train(self, mode: bool = True) -> Any:
        """As in torch. Trainers call it before each epoch.

        Args:
            mode: Whether training follows.

        Returns:
            This model.
        """
        self._epoch_is_due = mode
        return super().train(mode)

    def calculate_loss(self, interaction: Any) -> torch.Tensor:
        """Runs a solver epoch at the first batch after `train`.

        Args:
            interaction: RecBole's batch, which plays no part.

        Returns:
            That epoch's loss, or 0 for the later batches.
        """
        is_due, self._epoch_is_due = self._epoch_is_due, False
        return torch.tensor(self.train_epoch() if is_due else 0.0, requires_grad=True)

    def to_recommender(self) -> Recommender:
        """Takes the trained model out of RecBole.

        Returns:
            A copy on the data set's own ids, which counts the training part as seen.

        Raises:
            ValueError: If no epoch has run.
        """
        if not self.is_trained:
            raise ValueError("the model is not trained yet")
        copy = from_archive(Archive.read(io.BytesIO(self._saved())))
        return Recommender.from_fitted(copy, self.interactions)

    def predict(self, interaction: Any) -> torch.Tensor:
        """Scores pairs.

        Args:
            interaction: RecBole's batch, with a user and an item in each row.

        Returns:
            A score for each row.
        """
        users, items = (self._rows(interaction[field]) for field in (self.USER_ID, self.ITEM_ID))
        scores = self._scores(np.maximum(users, 0), np.maximum(items, 0)[:, None])[:, 0]
        return self._tensor(scores * ((users >= 0) & (items >= 0)))

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        """Scores every item.

        Args:
            interaction: RecBole's batch of users.

        Returns:
            Each user's scores in turn, the padding item's 0 first.
        """
        users = self._rows(interaction[self.USER_ID])
        scores = np.zeros((len(users), self.n_items), np.float32)
        scores[:, 1:] = self._scores(np.maximum(users, 0), None)
        scores[users < 0] = 0
        return self._tensor(scores.ravel())

    def _scores(self, users: NDArray, items: NDArray | None) -> NDArray:
        """As the held model's `score`. Before training, when FLOPs are counted, they are zeros."""
        if not self.is_trained:
            return np.zeros((len(users), self.n_items - 1) if items is None else items.shape)
        with single_threaded_blas():  # its threads would spin beside torch's
            return quick_to_score(self.held()).score(users, items)

    @staticmethod
    def _rows(ids: torch.Tensor) -> NDArray:
        """The held model's row for each of RecBole's ids, and -1 for the padding."""
        return ids.cpu().numpy() - 1

    def _tensor(self, array: NDArray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, torch.float32)

    def embeddings(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The factors, by RecBole's ids.

        Returns:
            The users' and the items'. They are zeros for the padding, and before training.
        """
        if self._embeddings is None:
            factors = [np.zeros((count, 1)) for count in self.interactions.matrix.shape]
            if self.is_trained:
                factors = [self.held().user_factors, self.held().item_factors]
            users, items = (self._tensor(np.pad(f, ((1, 0), (0, 0)))) for f in factors)
            self._embeddings = users, items
        return self._embeddings

    # The state dict holds our own model file, so old checkpoints open as old files do.

    def get_extra_state(self) -> torch.Tensor:
        """The held model and its progress, as bytes for torch's `state_dict`.

        Returns:
            The bytes of a model file.
        """
        return torch.frombuffer(bytearray(self._saved()), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        """For torch's `load_state_dict`.

        Args:
            state: From `get_extra_state`.

        Raises:
            ValueError: If it is of another model or data set.
        """
        archive = Archive.read(io.BytesIO(state.cpu().numpy().tobytes()))
        held = from_archive(archive)
        if held.user_factors is not None:
            sizes = (len(held.user_factors), len(held.item_factors), type(held))
            if sizes != (*self.interactions.matrix.shape, type(self._held)):
                raise ValueError("the checkpoint is of another model or another data set")
        asked, kept = (to_archive(m).header["settings"] for m in (self._held, held))
        changed = [
            f"{KEY_OF.get(name, name)} stays {value!r}, not {asked[name]!r}"
            for name, value in kept.items()
            if asked.get(name, value) != value
            and KEY_OF.get(name, name) in self.keys.keys() - {"num_threads"}
        ]
        if changed:
            warnings.warn(
                f"a checkpoint keeps its own settings: {'; '.join(changed)}", stacklevel=2
            )
        self._held, self._embeddings = held, None
        self.restored(archive.header["progress"])

    def _saved(self) -> bytes:
        archive, stream = to_archive(self.held()), io.BytesIO()
        archive.header["progress"] = self.progress()
        archive.write(stream)
        return stream.getvalue()

    @property
    def is_trained(self) -> bool:
        """Whether an epoch has run."""
        return self.progress() is not None

    def held(self) -> Any:
        """The model on matrices, whose row 0 is RecBole's id 1.

        Returns:
            It, up to date with the last epoch.
        """
        return self._held

    def build(self) -> Any:
        """Makes the model to hold.

        Returns:
            An untrained one.
        """
        raise NotImplementedError

    def advance(self) -> float:
        """Trains the held model for one epoch.

        Returns:
            The loss.
        """
        raise NotImplementedError

    def progress(self) -> dict[str, Any] | None:
        """Where the fit stands.

        Returns:
            What resuming needs beside the held model; None before the first epoch.
        """
        raise NotImplementedError

    def restored(self, progress: dict[str, Any] | None) -> None:
        """Called once a checkpoint's model is held.

        Args:
            progress: What `progress` gave when it was saved.
        """
        raise NotImplementedError


def documenting_keys(kind: Any) -> Any:
    """Completes a model's docstring from its keys."""
    entries = "\n".join(
        describe(key, default, check, kind.meanings[key])
        for key, (default, check) in kind.keys.items()
    )
    kind.__doc__ = (
        f"{kind.__doc__}\n\nArgs:\n    config: RecBole's Config, with the keys below.\n"
        f"    dataset: The training part.\n\nKeyword Args:\n{textwrap.indent(entries, '    ')}\n\n"
        "Raises:\n    ValueError: If a key's value is not valid."
    )
    return kind


def _field_name(value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError
    return value


CONFIDENCE_KEYS = {
    "confidence_field": (None, Check("the name of a field, or None", _field_name)),
    "confidence": ("auto", one_of("auto", "binary", "log", "linear")),
}
CONFIDENCE_MEANINGS = {
    "confidence_field": "A float field to weigh interactions by.",
    "confidence": 'An interaction weighs 1, log(1 + value) or its value; "auto" is the last if '
    "there is a field.",
}
