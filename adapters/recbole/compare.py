"""Runs RecBole's own pipeline for several models on one split, and times their training."""

import logging
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.utils import get_trainer, init_logger, init_seed

from rir_plugin.io.yaml_files import checked_text, parse_yaml

from .base import HeldModel

# Those that RecBole reads, though no file of its own gives them a default.
_KEYS_WITHOUT_DEFAULT = ("model", "dataset", "encoding", "tail_ratio", "nproc", "verbose")
_GRADIENT_KEYS = (
    "learner learning_rate train_batch_size train_neg_sample_args clip_grad_norm weight_decay"
)
_SPLIT_KEYS = ("eval_args", "repeatable", "metrics", "topk", "val_interval", "threshold")


class Outcome(NamedTuple):
    """The test metrics, times and checkpoint of one RecBole run."""

    metrics: dict[str, float]  # on the test part
    best_epoch: int
    seconds_to_best: float  # of training, the model's constructor included and validation not
    seconds: float
    checkpoint: str
    test_part: int  # a digest of its pairs


def load_config(
    model: str | None, dataset: str | None, files: Sequence[str], overrides: Sequence[str]
) -> Any:
    """Builds RecBole's configuration. `overrides` are its `--key=value` arguments."""
    for file in files:
        parse_yaml(checked_text(file), file, build=False)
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


def check_together(configs: Sequence[Any]) -> None:
    """Refuses a key of the command line that no model takes, and splits that differ."""
    known = set(_KEYS_WITHOUT_DEFAULT)
    for config in configs:
        keys = set(config.internal_config_dict).union(*config.parameters.values())
        is_ours = issubclass(config.model_class, HeldModel)
        known |= keys.difference(_GRADIENT_KEYS.split() if is_ours else ())
    first = configs[0]
    if unused := set(first.cmd_config_dict) - known:
        raise ValueError(f"--{min(unused)} does not apply: none of these models has that key")
    for config in configs[1:]:
        if unlike := [key for key in _SPLIT_KEYS if config[key] != first[key]]:
            raise ValueError(
                f"{first['model']} and {config['model']} would not be judged on the same split, "
                f"since their defaults differ in {' and '.join(unlike)}. Set these alike in a "
                "config file, or run the models apart"
            )


def _digest(loader: Any) -> int:
    dataset = loader._dataset
    fields = dataset.uid_field, dataset.iid_field
    pairs = zip(*(dataset.id2token(f, dataset.inter_feat[f].numpy()) for f in fields), strict=True)
    return hash(frozenset(pairs))


def run(config: Any, earlier: Outcome | None = None) -> Outcome:
    init_seed(config["seed"], config["reproducibility"])
    logging.getLogger().handlers.clear()  # or each run would log to the first one's file
    init_logger(config)
    logging.getLogger().info(config)
    train, valid, test = data_preparation(config, create_dataset(config))
    test_part = _digest(test)
    if earlier and earlier.test_part != test_part:
        raise ValueError(f"RecBole gives {config['model']} another split of the data; run it apart")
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
    return Outcome(metrics, best, elapsed[best], elapsed[-1], trainer.saved_model_file, test_part)
