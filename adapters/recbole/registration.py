"""Makes RecBole find our models and their defaults by name."""

import functools
import importlib.machinery
import importlib.util
import sys
from typing import Any

from recbole.config import Config


def register(models: list[type]) -> None:
    # get_model is imported by value, so what it searches is what has to change.
    for model in models:
        name = f"recbole.model.general_recommender.{model.__name__.lower()}"
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        setattr(module, model.__name__, model)
        sys.modules[name] = module

    original = Config._load_internal_config_dict

    @functools.wraps(original)
    def load_defaults(config: Any, model: str, model_class: Any, dataset: str) -> None:
        original(config, model, model_class, dataset)
        if issubclass(model_class, tuple(models)):
            config.internal_config_dict.update(model_class.defaults(), train_neg_sample_args=None)

    Config._load_internal_config_dict = load_defaults
