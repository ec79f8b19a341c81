"""Tunes a model on a log, for Python and for `rir tune`."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from ..data.dataset import Dataset
from ..data.events import Events
from ..data.interactions import Interactions
from ..data.options import SPLITS_OF_A_SHOP, TIME_SPLITS, VALIDATION_SPLITS, Weighting
from ..evaluation.choosing import as_in_papers, timeline_for, usual_split
from ..history.merged import events_of
from ..io.atomic import check_outputs
from ..io.options import Reading
from ..io.reading import events_to_merge, merged_events, name_of
from ..models.capabilities import capabilities_of
from ..persistence.registry import clone, to_archive
from ..recommender.sources import weighting_of
from ..runtime.threads import single_threaded_blas
from ..settings import FLAG, number, one_of, optional, setting_names, whole
from ..training.validation import Validation
from . import USUAL_TRIALS
from .catalogue import family_of, usual_model
from .config import Config
from .tuning import search


class TunedModel(NamedTuple):
    """The result of `tune`."""

    model: Any  # untrained
    settings: dict[str, Any]  # those that were given, and those that were chosen
    score: float  # on the validation part
    trials: int


class Holdout(NamedTuple):
    """Which part of a log validates, and how it is scored."""

    split: str
    metric: str
    share: float
    include_seen: bool


def tune(
    interactions: object,
    model: Any = None,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    metric: str = "ndcg@10",
    split: str | None = None,
    validation_share: float = 0.1,
    include_seen: bool = False,
    study: str | os.PathLike[str] | None = None,
    seed: int = 0,
    **options: Any,
) -> TunedModel:
    """Searches a model's settings and epochs on a validation part, as `rir tune` does.

    Args:
        interactions: A file, table or matrix that `read_interactions` takes, or `Events` or
            `Interactions`.
        model: Any of this package's, or implicit's ALS or BPR. Its settings that differ from their
            defaults stay as they are. The default is the one that suits the log.
        trials: How many, counting those in `study`. The default is 30, or no limit with `seconds`.
        seconds: Start no trial after this long.
        metric: What to maximise.
        split: The validation part: "random", "time", "global-time" or "last". The default goes by
            time, if the log has times.
        validation_share: Its share of the log, unless the split is "last".
        include_seen: Tune for lists that may have repeats. It needs a split by time.
        study: A file that keeps finished trials. The same call goes on from them.
        seed: For the split and the search, and for a model that has no `random_state`.
        **options: Those of `read_interactions`, but for `with_times`.

    Returns:
        A named tuple of an untrained `model` with the best `settings`, its validation `score`, and
            the number of `trials`.

    Raises:
        ValueError: If the interactions can't be read or split, or an argument is not valid.
        OSError: If a file can't be read or written.
    """
    limits = budget(
        optional(whole(1)).validate("trials", trials),
        optional(number(1e-3, 1e9)).validate("seconds", seconds),
    )
    split = optional(one_of(*VALIDATION_SPLITS)).validate("split", split)
    share = number(1e-6, 0.99).validate("validation_share", validation_share)
    seed, journal = whole(0).validate("seed", seed), None if study is None else Path(study)
    check_outputs([journal], [interactions] if isinstance(interactions, str | os.PathLike) else [])
    config = None if model is None else _config_of(model)
    if config and config.params.get("target"):
        options = {"target": config.params["target"]} | options

    if isinstance(interactions, Interactions):
        options, interactions = weighting_of(interactions) | options, events_of(interactions)
    if unknown := options.keys() - {*setting_names(Reading), *setting_names(Weighting)}:
        raise TypeError(f"tune has no argument {min(unknown)!r}")
    events, weighting = interactions, options
    if not isinstance(events, Events):
        events, weighting = events_to_merge(interactions, options, "if there")
    split = split or usual_split(events)
    if FLAG.validate("include_seen", include_seen) and split not in TIME_SPLITS:
        raise ValueError("include_seen is for a split by time")
    merging = weighting if split in SPLITS_OF_A_SHOP else as_in_papers(weighting)
    dataset = Dataset(merged_events(events, merging, False, name_of(interactions)), events, merging)

    config = config or Config(usual_model(dataset, split), {})
    config = config.with_defaults({"random_state": seed}).for_dataset(dataset, split)
    validation = validation_for(config, dataset, Holdout(split, metric, share, include_seen), seed)
    tuned = search(config, validation, *limits, seed, journal)
    settings = dict(tuned.config.params)
    if not weighting.get("target"):  # then only this split has chosen one
        settings.pop("target", None)
    return TunedModel(Config(config.model, settings).build(), settings, tuned.score, tuned.trials)


def budget(trials: int | None, seconds: float | None) -> tuple[float, float]:
    """The most trials and seconds of a search, where either may have been left open."""
    return trials or (math.inf if seconds else USUAL_TRIALS), seconds or math.inf


def validation_for(config: Config, dataset: Dataset, holdout: Holdout, seed: int) -> Validation:
    """Splits the dataset, but never at random for a model that would use its times."""
    timeline = timeline_for(dataset, holdout.split)
    uses_events = capabilities_of(config.build()).uses_events
    if timeline is None and uses_events and usual_split(dataset.events) != "random":
        raise ValueError(
            f"{config.model} would use this log's times; tune it with --split global-time"
        )
    matrix, (_, metric, share, include_seen) = dataset.interactions.matrix, holdout
    return Validation.split(matrix, metric, share, seed, timeline, include_seen)


def _config_of(model: Any) -> Config:
    """The model's family, with the settings that differ from their defaults."""
    kind = type(model)
    family_of(kind, {})  # refuses any other class
    given, usual = (to_archive(clone(m)).state["settings"] for m in (model, _with_defaults(kind)))
    params = {name: value for name, value in given.items() if value != usual.get(name)}
    return Config(family_of(kind, params), params)


def _with_defaults(kind: type) -> Any:
    with single_threaded_blas():  # or implicit's ALS warns about a fit that never comes
        return kind()
