"""Run RecBole on one or more models, its own or this package's, and tabulate the results.

Any other argument of the form --key=value is a RecBole setting, such as --embedding_size=128.
"""

import argparse
import sys
import warnings

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        "-m",
        type=shared.names,
        metavar="NAME,NAME",
        help="RIR, HybridRIR, SequentialHybridRIR, DPR, DiscreteRIR, RankALS, WRMF or any of "
        "RecBole's "
        "(default: the files' model)",
    )
    add("--dataset", "-d", help="such as ml-100k (default: the files' dataset)")
    add(
        "--config-files",
        "--config_files",
        nargs="+",
        action="extend",
        default=[],
        metavar="YAML",
        help="later files win",
    )
    parser.set_defaults(overrides=[])


def run(options: argparse.Namespace) -> None:
    for argument in options.overrides:
        if not argument.startswith("--") or argument.count("=") != 1:
            raise ValueError(f"{argument!r} is not a RecBole setting of the form --key=value")
    from ..adapters.recbole import compare
    from ..experiments.table import aligned

    # About pandas 3 and later torch, which the extra keeps out; nothing a user can act on.
    warnings.filterwarnings("ignore", category=FutureWarning, module="recbole")
    configs = [
        compare.load_config(model, options.dataset, options.config_files, options.overrides)
        for model in options.model or [None]
    ]
    compare.check_together(configs)
    outcomes: list[compare.Outcome] = []
    for config in configs:
        if len(configs) > 1:  # one line a model, unless more is asked for
            print(f"training {config['model']}", file=sys.stderr)
            for key, quiet in (("state", "ERROR"), ("show_progress", False)):
                config[key] = config.external_config_dict.get(key, quiet)
        outcomes.append(compare.run(config, *outcomes[:1]))
        print(f"saved {outcomes[-1].checkpoint}", file=sys.stderr)

    metrics = list(outcomes[0].metrics)
    rows = [
        [
            config["model"],
            *(f"{outcome.metrics[name]:.4f}" for name in metrics),
            str(outcome.best_epoch),
            f"{outcome.seconds_to_best:.3f}",
            f"{outcome.seconds:.3f}",
        ]
        for config, outcome in zip(configs, outcomes, strict=True)
    ]
    print(aligned([["model", *metrics, "best epoch", "to best (s)", "training (s)"], *rows]))
