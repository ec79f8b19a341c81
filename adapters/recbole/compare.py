"""Runs RecBole's own pipeline for several models on one split, and times their training."""

import logging
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_trainer, init_logger, init_seed

from .base import HeldModel


class Outcome(NamedTuple):
    metrics: dict[str, float]  # on the test part
    best_epoch: int
    seconds_to_best: float  # of training, the model's constructor included and validation not
    seconds: float
    checkpoint: str


def load_config(
    model: str | None, dataset: str | None, files: Sequence[str], overrides: Sequence[str]
) -> Any:
    """`overrides` are RecBole's `--key=value` arguments, which it reads from sys.argv."""
    arguments, sys.argv = sys.argv, ["rir", *overrides]
    try:
        config = Config(model=model, dataset=dataset, config_file_list=list(files))
    except (AttributeError, NotImplementedError, RuntimeError, SyntaxError, TypeError) as error:
        raise ValueError(f"RecBole refused the configuration: {error}") from error
    finally:
        sys.argv = arguments
    if issubclass(config.model_class, HeldModel):
        config.model_class.checked(config)
    return config


def run(config: Any) -> Outcome:
    init_seed(config["seed"], config["reproducibility"])
    logging.getLogger().handlers.clear()  # or each run would log to the first one's file
    init_logger(config)
    logging.getLogger().info(config)
    train, valid, test = data_preparation(config, create_dataset(config))
    init_seed(config["seed"] + config["local_rank"], config["reproducibility"])

    started = time.perf_counter()
    model = config.model_class(config, train._dataset).to(config["device"])
    elapsed = [time.perf_counter() - started]  # after each number of epochs
    trainer = get_trainer(config["MODEL_TYPE"], config["model"])(config, model)
    train_epoch, best_epochs = trainer._train_epoch, []

    def timed_epoch(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        loss = train_epoch(*arguments, **options)
        elapsed.append(elapsed[-1] + time.perf_counter() - started)
        return loss

    def note_best(epoch: int, score: float) -> None:
        if trainer.cur_step == 0:
            best_epochs.append(len(elapsed) - 1)

    trainer._train_epoch = timed_epoch
    trainer.fit(train, valid, show_progress=config["show_progress"], callback_fn=note_best)
    metrics = trainer.evaluate(test, show_progress=config["show_progress"]) or {}
    best = best_epochs[-1] if best_epochs else len(elapsed) - 1
    metrics = {name: float(value) for name, value in metrics.items()}
    return Outcome(metrics, best, elapsed[best], elapsed[-1], trainer.saved_model_file)
